// Memory planning: tensors whose lifetimes do not overlap share a buffer.
#include <map>
#include <numeric>

#include "device/base/error.h"
#include "device/runtime/frame.h"
#include "device/runtime/schedule.h"

namespace textlite {
namespace {

/// Slots that no living tensor holds, by the size that they have grown to.
class FreeSlots {
 public:
  /// The smallest that fits, else the largest, else a new one.
  int32_t take(size_t bytes) {
    if (free_.empty()) {
      sizes_.push_back(bytes);
      return count() - 1;
    }
    auto best = free_.lower_bound(bytes);
    if (best == free_.end()) --best;
    const int32_t slot = best->second;
    free_.erase(best);
    sizes_[slot] = std::max(sizes_[slot], bytes);
    return slot;
  }
  void give_back(int32_t slot) { free_.emplace(sizes_[slot], slot); }
  uint64_t total_bytes() const { return std::accumulate(sizes_.begin(), sizes_.end(), uint64_t{0}); }
  int32_t count() const { return static_cast<int32_t>(sizes_.size()); }

 private:
  std::multimap<size_t, int32_t> free_;
  std::vector<size_t> sizes_;
};

/// For each tensor that owns memory, the last step that needs it, through any alias.
std::vector<size_t> last_uses(const Schedule& schedule) {
  std::vector<TensorId> owner(schedule.graph.tensors.size());
  std::iota(owner.begin(), owner.end(), 0);
  std::vector<size_t> last(owner.size());
  const auto use = [&](TensorId id, size_t step) {
    if (id != kNoTensor) last[owner[id]] = std::max(last[owner[id]], step);
  };
  for (size_t step = 0; step < schedule.steps.size(); ++step) {
    const Node& node = schedule.steps[step].node;
    if (node.is_alias()) owner[node.outputs[0]] = owner[node.inputs[0]];
    for (const TensorId id : node.inputs) use(id, step);
    for (const TensorId id : node.outputs) use(id, step);
  }
  const size_t never = schedule.steps.size();
  for (const TensorId output : schedule.graph.outputs) use(output, never);
  if (const auto& encoder = schedule.encoder) {
    for (const RowTensor& entry : encoder->entries) use(entry.padded, encoder->first_step);
    for (const TensorId id : encoder->carried) use(id, encoder->first_step);
    // The steps after the encoder run once for each input, and each time unpack from these.
    for (const RowTensor& exit : encoder->exits) use(exit.packed, never);
  }
  return last;
}

}  // namespace

void plan_memory(Schedule& schedule) {
  const std::vector<size_t> last = last_uses(schedule);
  schedule.slots.assign(schedule.graph.tensors.size(), kNoSlot);
  FreeSlots slots;
  std::vector<std::vector<int32_t>> freed_after(schedule.steps.size() + 1);
  for (size_t step = 0; step < schedule.steps.size(); ++step) {
    const Node& node = schedule.steps[step].node;
    for (size_t i = 0; i < node.outputs.size() && !node.is_alias(); ++i) {
      const TensorId id = node.outputs[i];
      const Tensor& tensor = schedule.graph.tensors[id];
      schedule.slots[id] = slots.take(byte_size(tensor.type, tensor.shape.count()));
      freed_after[last[id]].push_back(schedule.slots[id]);
    }
    for (const int32_t slot : freed_after[step]) slots.give_back(slot);
  }
  schedule.slot_count = slots.count();
  // A packed encoder may need far less than its padded shapes say.
  if (!schedule.encoder && slots.total_bytes() > kMaxWorkingBytes) {
    fail(ErrorCode::TooLarge,
         "a run needs {} MiB of memory, past the limit of {} GiB; use a smaller batch or length",
         slots.total_bytes() >> 20, kMaxWorkingBytes >> 30);
  }
}

}  // namespace textlite

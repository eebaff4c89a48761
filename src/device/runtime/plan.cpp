// From a graph to a schedule: check the wiring, fuse, make the kernels, and plan the memory.
#include "device/runtime/plan.h"

#include <cstdlib>
#include <map>
#include <numeric>

#include "device/base/error.h"
#include "device/runtime/fusion/passes.h"
#include "device/runtime/layers/make_kernel.h"

namespace textlite {
namespace {

void check_supported(const Operator& op) {
  if (has_kernel(op)) return;
  fail(ErrorCode::Unsupported, "textlite has no kernel for the {}operator {}; run this model on {}",
       op.code == OpCode::Custom ? "custom " : "", operator_name(op),
       op.code == OpCode::Custom ? "a runtime that registers it" : "LiteRT");
}

/// Throws unless every operator is known, and reads only tensors that have a value by then.
void check_wiring(const Graph& graph) {
  std::vector<bool> has_value(graph.tensors.size());
  const auto tensor = [&](TensorId id) -> const Tensor& {
    if (id < 0 || id >= std::ssize(graph.tensors)) fail(ErrorCode::Damaged, "there is no tensor {}", id);
    return graph.tensors[id];
  };
  const auto read = [&](TensorId id) {
    if (tensor(id).is_constant() || has_value[id] || tensor(id).shape.count() == 0) return;
    if (tensor(id).is_variable) {
      fail(ErrorCode::Unsupported, "the tensor '{}' keeps state between runs; run this model on LiteRT",
           tensor(id).name);
    }
    fail(ErrorCode::Damaged, "the tensor '{}' is read before anything writes it", tensor(id).name);
  };
  const auto write = [&](TensorId id) {
    if (tensor(id).is_constant() || has_value[id]) {
      fail(ErrorCode::Damaged, "the tensor '{}' gets a value twice", tensor(id).name);
    }
    has_value[id] = true;
  };

  for (const TensorId input : graph.inputs) write(input);
  for (const Operator& op : graph.operators) {
    check_supported(op);
    check_operand_counts(op);
    for (const TensorId input : op.inputs) {
      if (input == kNoTensor) continue;
      read(input);
      has_value[input] = true;  // an empty tensor that was read stays empty
    }
    for (const TensorId output : op.outputs) write(output);
  }
  for (const TensorId output : graph.outputs) read(output);
}

/// The order of the passes matters: see passes.h.
void fuse(FusionEditor& editor, Schedule& schedule) {
  editor.refresh();
  read_float16_weights_in_place(editor);
  fold_constants(editor);
  editor.propagate_shapes();

  fuse_ngram_embeddings(editor);
  fuse_hashed_embeddings(editor);
  FusionCounts& counts = schedule.fusions;
  counts.layer_norm = fuse_layer_norms(editor);
  counts.layer_norm += fuse_rms_norms(editor);
  counts.attention = fuse_attention(editor);
  fuse_relative_terms(editor);
  counts.mask = describe_attention(editor);
  counts.rope = fuse_rope(editor);
  counts.gelu = fuse_gelu(editor);
  fuse_silu(editor);
  counts.gate = fuse_gates(editor);
  counts.residual = fuse_residuals(editor);

  schedule.encoder = pack_encoder(editor);
  counts.shared_input = share_linear_inputs(editor, schedule.encoder);
  if (const auto& encoder = schedule.encoder) {
    counts.skips_padding = encoder->padding_use != PaddingUse::Always;
    counts.first_token_only = encoder->first_token_only;
  }
}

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

/// Memory planning: tensors whose lifetimes do not overlap share a buffer.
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

}  // namespace

bool allows_fusion(PlanOptions options) {
  const char* setting = std::getenv("TEXTLITE_FUSE");
  return options.fuse && (setting == nullptr || std::string_view(setting) != "0");
}

Plan::Plan(Graph graph, PlanOptions options) : graph_(std::move(graph)), schedule_{graph_} {
  check_wiring(graph_);
  FusionEditor editor(schedule_.graph);
  if (allows_fusion(options)) {
    fuse(editor, schedule_);
  } else {
    editor.propagate_shapes();
  }

  schedule_.steps.reserve(editor.nodes.size());
  WeightCache weights;
  for (Node& node : editor.nodes) {
    std::string name = node.name();
    Kernel kernel = in_context(name, [&] { return make_kernel(schedule_.graph, node, weights); });
    schedule_.steps.push_back({std::move(node), std::move(name), std::move(kernel)});
  }
  plan_memory(schedule_);
}

}  // namespace textlite

#pragma once

#include <vector>

#include "device/runtime/buffer.h"
#include "device/runtime/packed_call.h"
#include "device/runtime/schedule.h"

namespace textlite {

/// The values of a schedule's tensors during a run, and their memory. It is the Call that kernels see.
class Frame final : public PackedCall {
 public:
  using InputOf = FunctionRef<const TensorView&(const Sequence&, TensorId)>;

  /// `slots` has an entry for each tensor that a step writes.
  Frame(const Graph& graph, std::span<const int32_t> slots, int32_t slot_count, ThreadPool& threads);

  TensorView& value(TensorId id) { return values_[id]; }
  uint64_t& working_bytes() { return working_bytes_; }

  /// For the steps of a packed encoder. Both arguments must outlive those steps.
  void set_sequences(std::span<const Sequence> sequences, InputOf input_of);

  /// `kernel` is null for an alias.
  void run(const Node& node, const Kernel* kernel);

  const TensorView& input(int index) const override { return values_[node_->inputs[index]]; }
  const Shape& output_shape(int index) const override { return values_[node_->outputs[index]].shape; }
  void* output_data(int index) override { return buffers_[slots_[node_->outputs[index]]].data(); }
  void resize_output(int index, const Shape& shape, size_t bytes) override;
  void* scratch(size_t bytes) override { return scratch_.reserve(bytes, working_bytes_); }
  ThreadPool& threads() override { return threads_; }
  std::span<const Sequence> sequences() const override { return sequences_; }
  const TensorView& input_of(const Sequence& sequence, int index) const override {
    return input_of_(sequence, node_->inputs[index]);
  }

 private:
  bool apply_shape_rule();

  std::span<const int32_t> slots_;
  ThreadPool& threads_;
  std::vector<TensorView> values_;
  std::vector<Buffer> buffers_;
  Buffer scratch_;
  uint64_t working_bytes_ = 0;

  const Node* node_ = nullptr;
  std::vector<const TensorView*> inputs_;
  std::vector<Shape> shapes_;
  std::span<const Sequence> sequences_;
  InputOf input_of_;
};

}  // namespace textlite

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "device/runtime/kernel.h"
#include "device/runtime/schedule.h"

namespace textlite {

/// The most that one run may hold in intermediate tensors and scratch space.
inline constexpr uint64_t kMaxWorkingBytes = uint64_t{sizeof(size_t) < 8 ? 1 : 4} << 30;

/// Uninitialized memory on a 64-byte boundary, which only ever grows.
class Buffer {
 public:
  uint8_t* data() const { return data_.get(); }

  /// Makes room for `bytes`, keeping the first `kept`. `total` counts the memory of a run's buffers.
  uint8_t* reserve(uint64_t bytes, uint64_t& total, size_t kept = 0) {
    if (bytes > capacity_ || !data_) grow(bytes, total, kept);
    return data();
  }

 private:
  struct Free {
    void operator()(uint8_t* memory) const;
  };
  void grow(uint64_t bytes, uint64_t& total, size_t kept);

  std::unique_ptr<uint8_t, Free> data_;
  size_t capacity_ = 0;
};

/// The values of a schedule's tensors during a run, and their memory. It is the Call that kernels see.
class Frame final : public Call {
 public:
  using InputOf = FunctionRef<const TensorView&(const PackedSequence&, TensorId)>;

  /// `slots` has an entry for each tensor that a step writes.
  Frame(const Graph& graph, std::span<const int32_t> slots, int32_t slot_count, ThreadPool& threads);

  TensorView& value(TensorId id) { return values_[id]; }
  uint64_t& working_bytes() { return working_bytes_; }

  /// For the steps of a packed encoder. Both arguments must outlive those steps.
  void set_sequences(std::span<const PackedSequence> sequences, InputOf input_of);

  /// `kernel` is null for an alias.
  void run(const Node& node, const Kernel* kernel);

  const TensorView& input(int index) const override { return values_[node_->inputs[index]]; }
  const Shape& output_shape(int index) const override { return values_[node_->outputs[index]].shape; }
  void* output_data(int index) override { return buffers_[slots_[node_->outputs[index]]].data(); }
  void resize_output(int index, const Shape& shape, size_t bytes) override;
  void* scratch(uint64_t bytes) override { return scratch_.reserve(bytes, working_bytes_); }
  ThreadPool& threads() override { return threads_; }
  std::span<const PackedSequence> sequences() const override { return sequences_; }
  const TensorView& input_of(const PackedSequence& sequence, int index) const override {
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
  std::span<const PackedSequence> sequences_;
  InputOf input_of_;
};

}  // namespace textlite

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "device/base/function_ref.h"
#include "device/base/thread_pool.h"
#include "device/runtime/node.h"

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

/// One text's real tokens among the packed rows.
struct PackedSequence {
  int64_t first_row = 0;
  int32_t length = 0;
  /// Which of the inputs to `run_many` it comes from, and its place in that input's batch.
  int32_t input = 0;
  int32_t batch_index = 0;
  /// That input's batch size and padded length.
  int32_t batch = 1;
  int32_t padded_length = 0;
};

class Frame;

/// One operator, checked and prepared at load, and holding by value what was prepared. It never changes,
/// since threads share it, and throws only for values that are wrong at run time, such as an id past its
/// table.
using Kernel = std::function<void(Frame&)>;

/// The values of a schedule's tensors during a run, and their memory.
class Frame {
 public:
  using InputOf = FunctionRef<const TensorView&(const PackedSequence&, TensorId)>;

  /// `slots` has an entry for each tensor that a step writes.
  Frame(const Graph& graph, std::span<const int32_t> slots, int32_t slot_count, ThreadPool& threads);

  TensorView& value(TensorId id) { return values_[id]; }
  uint64_t& working_bytes() { return working_bytes_; }

  /// For the steps of a packed encoder. Both arguments must outlive those steps.
  void set_sequences(std::span<const PackedSequence> sequences, InputOf input_of);

  /// `kernel` is empty for an alias.
  void run(const Node& node, const Kernel& kernel);

  // The rest is for the kernel that is running. Its node's shape rule has accepted the inputs, and has sized
  // the outputs unless it could not tell. Outputs never overlap inputs.

  const Node& node() const { return *node_; }
  const TensorView& input(int index) const { return values_[node_->inputs[index]]; }
  const Shape& output_shape(int index) const { return values_[node_->outputs[index]].shape; }
  void* output_data(int index) { return buffers_[slots_[node_->outputs[index]]].data(); }
  template <typename T>
  const T* in(int index) const {
    return static_cast<const T*>(input(index).data);
  }
  template <typename T>
  T* out(int index = 0) {
    return static_cast<T*>(output_data(index));
  }

  /// For outputs that the shape rule cannot size. `bytes` is needed for strings alone.
  void resize_output(int index, const Shape& shape, size_t bytes = 0);

  /// Uninitialized memory on a 64-byte boundary, valid until the next call of `scratch`.
  template <typename T = uint8_t>
  T* scratch(uint64_t count) {
    return reinterpret_cast<T*>(scratch_.reserve(count * sizeof(T), working_bytes_));
  }
  ThreadPool& threads() { return threads_; }

  /// For the steps of a packed encoder: its texts, and an operand that each input computed on its own.
  std::span<const PackedSequence> sequences() const { return sequences_; }
  const TensorView& input_of(const PackedSequence& sequence, int index) const {
    return input_of_(sequence, node_->inputs[index]);
  }

 private:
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

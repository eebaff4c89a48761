#pragma once

#include <memory>
#include <span>
#include <utility>

#include "device/base/thread_pool.h"
#include "device/graph/graph.h"

namespace textlite {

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

/// What a kernel sees of one run. The operator's shape rule has accepted the inputs, and has sized the
/// outputs unless it could not tell. Outputs never overlap inputs.
class Call {
 public:
  virtual const TensorView& input(int index) const = 0;
  virtual const Shape& output_shape(int index) const = 0;
  virtual void* output_data(int index) = 0;

  /// For outputs that the shape rule cannot size. `bytes` is needed for strings alone.
  virtual void resize_output(int index, const Shape& shape, size_t bytes = 0) = 0;

  /// Uninitialized memory on a 64-byte boundary, valid until the next call of `scratch`.
  virtual void* scratch(uint64_t bytes) = 0;
  virtual ThreadPool& threads() = 0;

  /// For the steps of a packed encoder: its texts, and an operand that each input computed on its own.
  virtual std::span<const PackedSequence> sequences() const = 0;
  virtual const TensorView& input_of(const PackedSequence& sequence, int index) const = 0;

  template <typename T>
  const T* in(int index) const {
    return static_cast<const T*>(input(index).data);
  }
  template <typename T>
  T* out(int index = 0) {
    return static_cast<T*>(output_data(index));
  }

 protected:
  ~Call() = default;
};

/// One operator, checked and prepared at load. Immutable, since threads share it.
class Kernel {
 public:
  virtual ~Kernel() = default;
  /// Throws only for values that are wrong at run time, such as an id past its table.
  virtual void run(Call& call) const = 0;
};

using KernelPtr = std::unique_ptr<Kernel>;

/// `run` is called as `run(Call&)`, and holds by value whatever was prepared for it.
template <typename Run>
KernelPtr kernel_from(Run run) {
  class Closure final : public Kernel {
   public:
    explicit Closure(Run body) : body_(std::move(body)) {}
    void run(Call& call) const override { body_(call); }

   private:
    Run body_;
  };
  return std::make_unique<Closure>(std::move(run));
}

template <typename T>
T* scratch_for(Call& call, uint64_t count) {
  return static_cast<T*>(call.scratch(count * sizeof(T)));
}

}  // namespace textlite

#pragma once

#include <memory>
#include <span>

#include "device/base/thread_pool.h"
#include "device/graph/graph.h"
#include "device/graph/tensor_view.h"

namespace textlite {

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
  virtual void* scratch(size_t bytes) = 0;
  virtual ThreadPool& threads() = 0;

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

/// Checks the operand count, types, quantization and options, and throws where the kernel cannot run them.
/// The kernel copies what it needs: `graph` and `op` may not outlive it.
using KernelFactory = std::unique_ptr<Kernel> (*)(const Graph& graph, const Operator& op);

}  // namespace textlite

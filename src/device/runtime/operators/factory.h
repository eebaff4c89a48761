#pragma once

#include <initializer_list>
#include <memory>
#include <utility>

#include "device/runtime/kernel.h"

// What every kernel factory needs: a way to wrap its closure, and checks of its operands.

namespace textlite::operators {

using KernelPtr = std::unique_ptr<Kernel>;

/// `run` is called as `run(Call&)`, and holds by value whatever the factory prepared.
template <typename Run>
KernelPtr make_kernel(Run run) {
  class Closure final : public Kernel {
   public:
    explicit Closure(Run body) : body_(std::move(body)) {}
    void run(Call& call) const override { body_(call); }

   private:
    Run body_;
  };
  return std::make_unique<Closure>(std::move(run));
}

/// These throw if the operand is missing.
const Tensor& input_of(const Graph& graph, const Operator& op, size_t index);
const Tensor& output_of(const Graph& graph, const Operator& op, size_t index = 0);
/// For custom operators, whose outputs nobody has counted.
const Tensor& only_output_of(const Graph& graph, const Operator& op);

void require_type(const Tensor& tensor, std::initializer_list<DType> allowed);
void require_same_type(const Tensor& first, const Tensor& second);
[[noreturn]] void refuse_type(const Tensor& tensor);

/// The bytes of one element, for an operator that copies `source` to its outputs. Throws unless they all have
/// one type, of whole bytes.
size_t copied_element_size(const Graph& graph, const Operator& op, const Tensor& source);

/// A fused activation, as the range that it clamps to.
struct Bounds {
  float low;
  float high;

  bool clamps() const;
};
Bounds bounds_of(Activation activation);

template <typename T>
T* scratch_for(Call& call, size_t count) {
  return static_cast<T*>(call.scratch(count * sizeof(T)));
}

}  // namespace textlite::operators

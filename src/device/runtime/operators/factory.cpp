#include "device/runtime/operators/factory.h"

#include <algorithm>
#include <cmath>

#include "device/base/error.h"

namespace textlite::operators {

const Tensor& input_of(const Graph& graph, const Operator& op, size_t index) {
  if (op.input(index) == kNoTensor) fail(ErrorCode::Damaged, "input {} is missing", index);
  return graph.tensors[op.inputs[index]];
}

const Tensor& output_of(const Graph& graph, const Operator& op, size_t index) {
  if (index >= op.outputs.size() || op.outputs[index] == kNoTensor) {
    fail(ErrorCode::Damaged, "output {} is missing", index);
  }
  return graph.tensors[op.outputs[index]];
}

const Tensor& only_output_of(const Graph& graph, const Operator& op) {
  if (op.outputs.size() > 1) fail(ErrorCode::Damaged, "it has {} outputs, but gives one", op.outputs.size());
  return output_of(graph, op);
}

void require_type(const Tensor& tensor, std::initializer_list<DType> allowed) {
  if (std::ranges::find(allowed, tensor.type) == allowed.end()) refuse_type(tensor);
}

void require_same_type(const Tensor& first, const Tensor& second) {
  if (first.type != second.type) {
    fail(ErrorCode::Damaged, "the tensors '{}' ({}) and '{}' ({}) must have one type", first.name,
         name_of(first.type), second.name, name_of(second.type));
  }
}

void refuse_type(const Tensor& tensor) {
  fail(ErrorCode::Unsupported, "the tensor '{}' is {}, which is not supported here", tensor.name,
       name_of(tensor.type));
}

size_t copied_element_size(const Graph& graph, const Operator& op, const Tensor& source) {
  for (const TensorId output : op.outputs) require_same_type(source, graph.tensors[output]);
  const int bits = bits_of(source.type);
  if (bits < 8 || bits > 64) refuse_type(source);
  return bits / 8;
}

ClampRange clamp_range_of(Activation activation) {
  // In the order of Activation.
  constexpr ClampRange kRanges[] = {{}, {0, INFINITY}, {-1, 1}, {0, 6}};
  const auto number = static_cast<size_t>(activation);
  if (number >= std::size(kRanges))
    fail(ErrorCode::Unsupported, "fused activation {} is not supported", number);
  return kRanges[number];
}

}  // namespace textlite::operators

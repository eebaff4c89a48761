#include "device/runtime/layers/requantization.h"

namespace textlite {
namespace {

bool has_whole_sums(const Graph& graph, const Node& node, size_t layer) {
  const Tensor& weights = graph.tensors[node.weights(layer)];
  const size_t scales = weights.quantization.scales.size();
  return bits_of(graph.tensors[node.inputs[0]].type) == 8 &&
         bits_of(graph.tensors[node.outputs[layer]].type) == 8 && weights.is_constant() &&
         weights.shape.rank() > 0 && weights.quantization.block_size == 0 &&
         (scales == 1 || scales == weights.shape[0]) && node.addend(layer) == kNoTensor &&
         (node.bias(layer) == kNoTensor || graph.tensors[node.bias(layer)].type == DType::Int32);
}

}  // namespace

std::vector<float> requantization_of(const Graph& graph, const Node& node, size_t layer) {
  if (node.function || node.options.activation == Activation::Tanh) return {};
  for (size_t each = 0; each < node.outputs.size(); ++each) {
    if (!has_whole_sums(graph, node, each)) return {};
  }
  const Tensor& weights = graph.tensors[node.weights(layer)];
  std::vector<float> multipliers = weights.quantization.scales;
  multipliers.resize(weights.shape[0], weights.quantization.scale());
  for (float& multiplier : multipliers) {
    multiplier = graph.tensors[node.inputs[0]].quantization.scale() * multiplier /
                 graph.tensors[node.outputs[layer]].quantization.scale();
  }
  return multipliers;
}

}  // namespace textlite

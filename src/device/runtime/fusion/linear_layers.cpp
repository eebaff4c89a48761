#include <map>

#include "device/runtime/fusion/passes.h"
#include "device/runtime/layers/linear.h"

namespace textlite {
namespace {

/// A layer with nothing after its sum.
bool is_bare(const Node& node) {
  return node.kind == NodeKind::Linear && node.options.activation == Activation::None && !node.function;
}

/// Such a layer in float, whose result has no other use.
Node* bare_layer(FusionEditor& editor, TensorId output) {
  Node* layer = editor.producer(output);
  return layer && is_bare(*layer) && editor.is_float(output) && editor.has_one_use(output) ? layer : nullptr;
}

/// The layer takes the place of `last`, where all that it needs has been computed.
void absorb(Node& layer, Node& last) {
  layer.outputs = last.outputs;
  last = layer;
  layer.outputs = {};
}

bool same_layer_kind(const FusionEditor& editor, const Node& a, const Node& b) {
  const auto weights_of = [&](const Node& node) {
    const Tensor& weights = editor[node.weights(0)];
    return std::tuple(weights.type, weights.quantization.block_size,
                      weights.shape.rank() == 2 ? weights.shape[1] : -1);
  };
  return a.options == b.options && a.function == b.function && weights_of(a) == weights_of(b);
}

}  // namespace

int fuse_gelu(FusionEditor& editor) {
  return editor.fuse_each(OpCode::Gelu, [&](Node& node) {
    Node* layer = bare_layer(editor, node.inputs[0]);
    if (!layer || !editor.is_float(node.outputs[0])) return false;
    layer->function = node.options.approximate ? kernels::Unary::GeluTanh : kernels::Unary::Gelu;
    absorb(*layer, node);
    return true;
  });
}

int fuse_silu(FusionEditor& editor) {
  return editor.fuse_each(OpCode::Logistic, [&](const Node& sigmoid) {
    const TensorId sums = sigmoid.inputs[0];
    Node* layer = editor.producer(sums);
    Node* product = editor.only_consumer(sigmoid.outputs[0], OpCode::Mul);
    if (!layer || !is_bare(*layer) || editor.consumers(sums).size() != 2 || editor.is_output(sums) ||
        !product || editor.producer(product->outputs[0], OpCode::Mul) != product ||
        other_operand(*product, sigmoid.outputs[0]) != sums || !editor.is_float(sums) ||
        !editor.is_float(product->outputs[0])) {
      return false;
    }
    layer->function = kernels::Unary::Silu;
    absorb(*layer, *product);
    return true;
  });
}

int fuse_gates(FusionEditor& editor) {
  const auto half_of_unit = [&](TensorId id) -> Node* {
    Node* layer = editor.producer(id);
    const bool fits = layer && layer->kind == NodeKind::Linear && layer->code == OpCode::FullyConnected &&
                      !layer->is_gated && layer->options.activation == Activation::None &&
                      layer->has_constant_weights(editor.graph()) && editor.is_float(layer->inputs[0]) &&
                      editor.is_float(id) && editor.has_one_use(id);
    return fits ? layer : nullptr;
  };
  return editor.fuse_each(OpCode::Mul, [&](Node& node) {
    Node* gate = half_of_unit(node.inputs[0]);
    Node* up = half_of_unit(node.inputs[1]);
    if (!gate || !up || node.options.activation != Activation::None || !editor.is_float(node.outputs[0]))
      return false;
    if (up->function) std::swap(gate, up);
    const Tensor& gate_weights = editor[gate->weights(0)];
    const Tensor& up_weights = editor[up->weights(0)];
    if (!gate->function || up->function || gate->inputs[0] != up->inputs[0] || gate->options != up->options ||
        gate_weights.type != up_weights.type || gate_weights.shape != up_weights.shape ||
        gate_weights.quantization.block_size != up_weights.quantization.block_size) {
      return false;
    }
    gate->inputs.insert(gate->inputs.end(), up->inputs.begin() + 1, up->inputs.end());
    gate->is_gated = true;
    absorb(*gate, node);
    return true;
  });
}

int fuse_residuals(FusionEditor& editor) {
  return editor.fuse_each(OpCode::Add, [&](Node& node) {
    if (!editor.is_float(node.outputs[0])) return false;
    // The later layer of two, so that the earlier one's result is not kept for longer.
    const bool second_is_later =
        std::less<>()(editor.producer(node.inputs[0]), editor.producer(node.inputs[1]));
    for (const int side : {second_is_later ? 1 : 0, second_is_later ? 0 : 1}) {
      const TensorId sum = node.inputs[side];
      const TensorId residual = node.inputs[1 - side];
      Node* layer = bare_layer(editor, sum);
      if (!layer || layer->residual(0) != kNoTensor || residual == sum || !editor.is_float(residual) ||
          !editor.shape_is_inferred(sum) || !editor.shape_is_inferred(residual) ||
          !adds_without_repeating(editor.shape(sum), editor.shape(residual))) {
        continue;
      }
      layer->inputs.back() = residual;
      layer->options.activation = node.options.activation;
      absorb(*layer, node);
      return true;
    }
    return false;
  });
}

int share_linear_inputs(FusionEditor& editor, std::optional<PackedEncoder>& encoder) {
  int fused = 0;
  std::vector<Node> kept;
  std::map<TensorId, size_t> first_reader;
  const size_t first_step = encoder ? encoder->first_step : 0;
  const size_t end_step = encoder ? encoder->end_step : 0;
  for (size_t index = 0; index < editor.nodes.size(); ++index) {
    if (index == first_step || index == end_step) first_reader.clear();
    Node& node = editor.nodes[index];
    const bool can_share = node.kind == NodeKind::Linear && node.code == OpCode::FullyConnected &&
                           !node.is_gated && node.residual(0) == kNoTensor &&
                           node.has_constant_weights(editor.graph());
    const auto earlier = can_share ? first_reader.find(node.inputs[0]) : first_reader.end();
    if (earlier == first_reader.end() || kept[earlier->second].outputs.size() == kMaxSharedLayers ||
        !same_layer_kind(editor, kept[earlier->second], node)) {
      if (can_share) first_reader[node.inputs[0]] = kept.size();
      kept.push_back(std::move(node));
      continue;
    }
    Node& shared = kept[earlier->second];
    shared.inputs.insert(shared.inputs.end(), node.inputs.begin() + 1, node.inputs.end());
    shared.outputs.push_back(node.outputs[0]);
    if (encoder && index < first_step) --encoder->first_step;
    if (encoder && index < end_step) --encoder->end_step;
    ++fused;
  }
  editor.nodes = std::move(kept);
  return fused;
}

}  // namespace textlite

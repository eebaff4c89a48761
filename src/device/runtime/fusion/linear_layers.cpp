#include <map>

#include "device/runtime/fusion/passes.h"
#include "device/runtime/layers/linear.h"

namespace textlite {
namespace {

/// A float layer with nothing after its sum, whose result has no other use.
Node* bare_layer(Draft& draft, TensorId output) {
  Node* layer = draft.producer(output);
  const bool bare = layer && layer->kind == NodeKind::Linear &&
                    layer->options.activation == Activation::None && !layer->function &&
                    draft.is_float(output) && draft.has_one_use(output);
  return bare ? layer : nullptr;
}

/// The layer takes the place of `last`, where all that it needs has been computed.
void absorb(Node& layer, Node& last) {
  layer.outputs = last.outputs;
  last = layer;
  layer.outputs = {};
}

bool same_layer_kind(const Draft& draft, const Node& a, const Node& b) {
  const auto weights_of = [&](const Node& node) {
    const Tensor& weights = draft.tensor(node.weights(0));
    const bool integer = weights.type == DType::Int8 || weights.type == DType::Int4;
    return std::pair(integer ? DType::Int8 : weights.type, weights.shape.rank() == 2 ? weights.shape[1] : -1);
  };
  return a.options == b.options && a.function == b.function && weights_of(a) == weights_of(b);
}

}  // namespace

int fuse_gelu(Draft& draft) {
  int fused = 0;
  for (Node& node : draft.nodes) {
    if (node.kind != NodeKind::Plain || node.code != OpCode::Gelu || !draft.is_float(node.outputs[0]))
      continue;
    Node* layer = bare_layer(draft, node.inputs[0]);
    if (!layer) continue;
    layer->function = node.options.approximate ? kernels::Unary::GeluTanh : kernels::Unary::Gelu;
    absorb(*layer, node);
    ++fused;
  }
  draft.tidy();
  return fused;
}

int fuse_residuals(Draft& draft) {
  int fused = 0;
  for (Node& node : draft.nodes) {
    if (node.kind != NodeKind::Plain || node.code != OpCode::Add || !draft.is_float(node.outputs[0]))
      continue;
    // The later layer of two, so that the earlier one's result is not kept for longer.
    const bool second_is_later =
        std::less<>()(draft.producer(node.inputs[0]), draft.producer(node.inputs[1]));
    for (const int side : {second_is_later ? 1 : 0, second_is_later ? 0 : 1}) {
      const TensorId sum = node.inputs[side];
      const TensorId addend = node.inputs[1 - side];
      Node* layer = bare_layer(draft, sum);
      if (!layer || layer->addend(0) != kNoTensor || addend == sum || !draft.is_float(addend) ||
          !draft.shape_is_sure(sum) || !draft.shape_is_sure(addend) ||
          !adds_without_repeating(draft.shape(sum), draft.shape(addend))) {
        continue;
      }
      layer->inputs.back() = addend;
      layer->options.activation = node.options.activation;
      absorb(*layer, node);
      ++fused;
      break;
    }
  }
  draft.tidy();
  return fused;
}

int share_linear_inputs(Draft& draft, std::optional<PackedEncoder>& encoder) {
  int fused = 0;
  std::vector<Node> kept;
  std::map<TensorId, size_t> first_reader;
  const size_t first_step = encoder ? encoder->first_step : 0;
  const size_t end_step = encoder ? encoder->end_step : 0;
  for (size_t index = 0; index < draft.nodes.size(); ++index) {
    if (index == first_step || index == end_step) first_reader.clear();
    Node& node = draft.nodes[index];
    const bool can_share = node.kind == NodeKind::Linear && node.code == OpCode::FullyConnected &&
                           node.addend(0) == kNoTensor && node.has_constant_weights(draft.graph);
    const auto earlier = can_share ? first_reader.find(node.inputs[0]) : first_reader.end();
    if (earlier == first_reader.end() || kept[earlier->second].outputs.size() == kMaxSharedLayers ||
        !same_layer_kind(draft, kept[earlier->second], node)) {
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
  draft.nodes = std::move(kept);
  return fused;
}

}  // namespace textlite

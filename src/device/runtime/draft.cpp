#include "device/runtime/draft.h"

namespace textlite {

Draft::Draft(const Graph& source)
    : graph{source.name, source.tensors, {}, source.inputs, source.outputs},
      sure_(source.tensors.size()),
      links_(source) {
  nodes.reserve(source.operators.size());
  for (const Operator& op : source.operators) {
    Node& node = nodes.emplace_back(Node{op});
    if (op.code == OpCode::FullyConnected || op.code == OpCode::Conv2d) {
      node.kind = NodeKind::Linear;
      node.inputs.resize(1 + Node::kLinearOperands, kNoTensor);
    }
  }
}

TensorId Draft::add_tensor(Tensor tensor) {
  sure_.push_back(true);
  return graph.add(std::move(tensor));
}

void Draft::set_sure_shape(TensorId id, const Shape& shape) {
  graph.tensors[id].shape = shape;
  sure_[id] = true;
}

void Draft::tidy() {
  drop_unused_operators(graph, nodes);
  links_ = Connections(graph, nodes);
}

Node* Draft::producer(TensorId id) { return links_.producer(id) < 0 ? nullptr : &nodes[links_.producer(id)]; }

Node* Draft::producer(TensorId id, OpCode code) {
  Node* node = producer(id);
  const bool matches = node && node->kind == NodeKind::Plain && node->code == code &&
                       node->options.activation == Activation::None;
  return matches ? node : nullptr;
}

Node* Draft::only_consumer(TensorId id, OpCode code) {
  if (!has_one_use(id)) return nullptr;
  Node& node = nodes[consumers(id)[0]];
  return node.kind == NodeKind::Plain && node.code == code ? &node : nullptr;
}

std::optional<float> Draft::scalar(TensorId id) const {
  if (!is_float(id) || tensor(id).data.size() != sizeof(float)) return std::nullopt;
  return tensor(id).data.as<float>()[0];
}

std::span<const int32_t> Draft::integers(TensorId id) const {
  return tensor(id).type == DType::Int32 ? tensor(id).data.as<int32_t>() : std::span<const int32_t>();
}

}  // namespace textlite

#include "device/runtime/draft.h"

#include <algorithm>

namespace textlite {

Draft::Draft(const Graph& source)
    : graph{source.name, source.tensors, {}, source.inputs, source.outputs},
      sure_(source.tensors.size()),
      is_output_(source.tensors.size()),
      producers_(source.tensors.size(), -1),
      consumers_(source.tensors.size()) {
  nodes.reserve(source.operators.size());
  for (const Operator& op : source.operators) {
    Node& node = nodes.emplace_back(Node{op});
    if (op.code == OpCode::FullyConnected || op.code == OpCode::Conv2d) {
      node.kind = NodeKind::Linear;
      node.inputs.resize(1 + Node::kLinearOperands, kNoTensor);
    }
  }
  for (const TensorId output : graph.outputs) is_output_[output] = true;
}

TensorId Draft::add_tensor(Tensor tensor) {
  sure_.push_back(true);
  is_output_.push_back(false);
  producers_.push_back(-1);
  consumers_.emplace_back();
  return graph.add(std::move(tensor));
}

void Draft::set_sure_shape(TensorId id, const Shape& shape) {
  graph.tensors[id].shape = shape;
  sure_[id] = true;
}

void Draft::tidy() {
  std::vector<bool> needed = is_output_;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (std::none_of(node->outputs.begin(), node->outputs.end(), [&](TensorId id) { return needed[id]; })) {
      node->outputs.clear();
      continue;
    }
    for (const TensorId input : node->inputs) {
      if (input != kNoTensor) needed[input] = true;
    }
  }
  std::erase_if(nodes, [](const Node& node) { return node.outputs.empty(); });

  std::fill(producers_.begin(), producers_.end(), -1);
  for (std::vector<int>& users : consumers_) users.clear();
  for (int index = 0; index < std::ssize(nodes); ++index) {
    for (const TensorId output : nodes[index].outputs) producers_[output] = index;
    for (const TensorId input : nodes[index].inputs) {
      if (input == kNoTensor) continue;
      std::vector<int>& users = consumers_[input];
      if (users.empty() || users.back() != index) users.push_back(index);
    }
  }
}

Node* Draft::producer(TensorId id) {
  return id == kNoTensor || producers_[id] < 0 ? nullptr : &nodes[producers_[id]];
}

Node* Draft::producer(TensorId id, OpCode code) {
  Node* node = producer(id);
  const bool matches = node && node->kind == NodeKind::Plain && node->code == code &&
                       node->options.activation == Activation::None;
  return matches ? node : nullptr;
}

Node* Draft::only_consumer(TensorId id, OpCode code) {
  if (!has_one_use(id)) return nullptr;
  Node& node = nodes[consumers_[id][0]];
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

#include "device/runtime/fusion/fusion_editor.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/graph/shape_rules.h"

namespace textlite {
namespace {

/// A free dimension is often stored as 1, which patterns could not tell from one that is always 1.
Shape probe_shape(const Tensor& input) {
  constexpr int32_t kProbeBatch = 3;
  constexpr int32_t kProbeLength = 7;
  Shape shape = input.shape;
  if (!input.signature || input.signature->rank() != shape.rank()) return shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if ((*input.signature)[axis] < 0 && shape[axis] <= 1) shape[axis] = axis ? kProbeLength : kProbeBatch;
  }
  return shape;
}

}  // namespace

FusionEditor::FusionEditor(Graph& graph)
    : GraphEditor(graph), inferred_(graph.tensors.size()), links_(graph) {
  for (Operator& op : take_operators()) {
    Node& node = nodes.emplace_back(Node{std::move(op)});
    if (node.code == OpCode::FullyConnected || node.code == OpCode::Conv2d) {
      node.kind = NodeKind::Linear;
      node.inputs.resize(1 + Node::kLinearOperands, kNoTensor);
    }
  }
}

void FusionEditor::refresh() {
  drop_unused_operators(graph(), nodes);
  links_ = Connections(graph(), nodes);
}

int FusionEditor::fuse_each(OpCode code, FunctionRef<bool(Node&)> fuse) {
  int fused = 0;
  for (Node& node : nodes) fused += node.is_plain(code) && fuse(node);
  refresh();
  return fused;
}

std::optional<NodeShapes> FusionEditor::shapes_of(const Node& node) const {
  Operator op = node;
  if (node.kind == NodeKind::Linear) op.inputs.resize(Node::kLinearOperands);
  std::vector<TensorView> views(op.inputs.size());
  std::vector<const TensorView*> inputs(op.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (op.inputs[i] != kNoTensor) inputs[i] = &(views[i] = view_of((*this)[op.inputs[i]]));
  }
  NodeShapes shapes{std::vector<Shape>(op.outputs.size())};
  if (!infer_shapes(op, inputs, shapes.outputs)) return std::nullopt;
  shapes.work = repeated_work(op, inputs, shapes.outputs[0]);
  return shapes;
}

void FusionEditor::propagate_shapes() {
  const auto set_inferred_shape = [&](TensorId id, const Shape& shape) {
    (*this)[id].shape = shape;
    inferred_[id] = true;
  };
  bool inputs_are_fixed = true;
  for (const TensorId input : graph().inputs) {
    inputs_are_fixed &= !(*this)[input].signature;
    set_inferred_shape(input, probe_shape((*this)[input]));
  }
  for (TensorId id = 0; id < std::ssize(inferred_); ++id) {
    if ((*this)[id].is_constant()) inferred_[id] = true;
  }
  const auto is_known = [&](TensorId id) { return id == kNoTensor || shape_is_inferred(id); };
  for (const Node& node : nodes) {
    if (!std::ranges::all_of(node.inputs, is_known)) continue;
    try {
      const std::optional<NodeShapes> shapes = in_context(node.name(), [&] { return shapes_of(node); });
      for (size_t i = 0; shapes && i < node.outputs.size(); ++i)
        set_inferred_shape(node.outputs[i], shapes->outputs[i]);
    } catch (const Error&) {
      // With free dimensions, the rule may only dislike the sizes tried here. Each run applies it again.
      if (inputs_are_fixed) throw;
    }
  }
}

Node* FusionEditor::producer(TensorId id) {
  return links_.producer(id) < 0 ? nullptr : &nodes[links_.producer(id)];
}

Node* FusionEditor::producer(TensorId id, OpCode code) {
  Node* node = producer(id);
  return node && node->is_plain(code) && node->options.activation == Activation::None ? node : nullptr;
}

Node* FusionEditor::only_consumer(TensorId id, OpCode code) {
  return has_one_use(id) && nodes[consumers(id)[0]].is_plain(code) ? &nodes[consumers(id)[0]] : nullptr;
}

}  // namespace textlite

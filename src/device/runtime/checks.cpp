#include "device/runtime/checks.h"

#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "device/graph/shape_rules.h"
#include "device/runtime/operators/registry.h"

namespace textlite {
namespace {

bool is_matrix_operator(OpCode code) {
  return code == OpCode::FullyConnected || code == OpCode::Conv2d || code == OpCode::BatchMatmul;
}

void check_supported(const Operator& op) {
  if (is_matrix_operator(op.code) || Node{op}.is_alias() || find_kernel(op)) return;
  fail(ErrorCode::Unsupported, "textlite has no kernel for the {}operator {}; run this model on {}",
       op.code == OpCode::Custom ? "custom " : "", operator_name(op),
       op.code == OpCode::Custom ? "a runtime that registers it" : "LiteRT");
}

/// A free dimension is often stored as 1, which patterns could not tell from one that is always 1.
Shape telling_shape(const Tensor& input) {
  constexpr int32_t kTellingBatch = 3;
  constexpr int32_t kTellingLength = 7;
  Shape shape = input.shape;
  if (!input.signature || input.signature->rank() != shape.rank()) return shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if ((*input.signature)[axis] < 0 && shape[axis] <= 1) shape[axis] = axis ? kTellingLength : kTellingBatch;
  }
  return shape;
}

void apply_shape_rule(Draft& draft, const Node& node) {
  Operator op = node;
  if (node.kind == NodeKind::Linear) op.inputs.resize(Node::kLinearOperands);
  std::vector<TensorView> views(op.inputs.size());
  std::vector<const TensorView*> inputs(op.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (op.inputs[i] == kNoTensor) continue;
    if (!draft.shape_is_sure(op.inputs[i])) return;
    views[i] = view_of(draft.tensor(op.inputs[i]));
    inputs[i] = &views[i];
  }
  std::vector<Shape> shapes(op.outputs.size());
  if (!infer_shapes(op, inputs, shapes)) return;
  for (size_t i = 0; i < shapes.size(); ++i) {
    shapes[i].count();  // throws past the limit
    draft.set_sure_shape(op.outputs[i], shapes[i]);
  }
}

}  // namespace

void check_wiring(const Graph& graph) {
  std::vector<bool> has_value(graph.tensors.size());
  const auto tensor = [&](TensorId id) -> const Tensor& {
    if (id < 0 || id >= std::ssize(graph.tensors)) fail(ErrorCode::Damaged, "there is no tensor {}", id);
    return graph.tensors[id];
  };
  const auto read = [&](TensorId id) {
    if (tensor(id).is_constant() || has_value[id] || tensor(id).shape.count() == 0) return;
    if (tensor(id).is_variable) {
      fail(ErrorCode::Unsupported, "the tensor '{}' keeps state between runs; run this model on LiteRT",
           tensor(id).name);
    }
    fail(ErrorCode::Damaged, "the tensor '{}' is read before anything writes it", tensor(id).name);
  };
  const auto write = [&](TensorId id) {
    if (tensor(id).is_constant() || has_value[id]) {
      fail(ErrorCode::Damaged, "the tensor '{}' gets a value twice", tensor(id).name);
    }
    has_value[id] = true;
  };

  for (const TensorId input : graph.inputs) write(input);
  for (const Operator& op : graph.operators) {
    check_supported(op);
    check_operand_counts(op);
    for (const TensorId input : op.inputs) {
      if (input == kNoTensor) continue;
      read(input);
      has_value[input] = true;  // an empty tensor that was read stays empty
    }
    for (const TensorId output : op.outputs) write(output);
  }
  for (const TensorId output : graph.outputs) read(output);
}

void work_out_shapes(Draft& draft) {
  bool inputs_are_fixed = true;
  for (const TensorId input : draft.graph.inputs) {
    inputs_are_fixed &= !draft.tensor(input).signature;
    draft.set_sure_shape(input, telling_shape(draft.tensor(input)));
  }
  for (TensorId id = 0; id < std::ssize(draft.graph.tensors); ++id) {
    if (draft.tensor(id).is_constant()) draft.set_sure_shape(id, draft.shape(id));
  }
  for (const Node& node : draft.nodes) {
    if (node.kind != NodeKind::Plain && node.kind != NodeKind::Linear) continue;
    try {
      in_context(node_name(node), [&] { apply_shape_rule(draft, node); });
    } catch (const Error&) {
      // With free dimensions, the rule may only dislike the sizes tried here. Each run applies it again.
      if (inputs_are_fixed) throw;
    }
  }
}

void check_input(const Tensor& declared, const TensorView& value) {
  const Shape& allowed = declared.signature ? *declared.signature : declared.shape;
  bool fits = value.type == declared.type && value.shape.rank() == allowed.rank();
  for (int axis = 0; fits && axis < allowed.rank(); ++axis) {
    fits = allowed[axis] < 0 || allowed[axis] == value.shape[axis];
  }
  if (!fits) {
    fail(ErrorCode::BadInput, "the input '{}' takes {} {}, but got {} {}", declared.name,
         name_of(declared.type), allowed.to_string(), name_of(value.type), value.shape.to_string());
  }
  const size_t bytes = byte_size(value.type, value.shape.count());
  if ((value.type != DType::String && value.bytes != bytes) || (value.bytes > 0 && !value.data)) {
    fail(ErrorCode::BadInput, "the input '{}' needs {} bytes, but got {}", declared.name, bytes, value.bytes);
  }
}

}  // namespace textlite

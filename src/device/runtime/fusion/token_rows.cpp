#include "device/runtime/fusion/token_rows.h"

#include <algorithm>

namespace textlite {
namespace {

constexpr OpCode kBroadcastingCodes[] = {OpCode::Add,     OpCode::Sub,    OpCode::Mul,
                                         OpCode::Div,     OpCode::Pow,    OpCode::SquaredDifference,
                                         OpCode::Maximum, OpCode::Minimum};
constexpr OpCode kValueMappingCodes[] = {
    OpCode::Abs,   OpCode::Neg,  OpCode::Square,   OpCode::Sqrt,      OpCode::Rsqrt,
    OpCode::Exp,   OpCode::Tanh, OpCode::Logistic, OpCode::Gelu,      OpCode::Relu,
    OpCode::Relu6, OpCode::Cast, OpCode::Quantize, OpCode::Dequantize};

}  // namespace

std::optional<SliceRanges> constant_slice(const FusionEditor& editor, const Node& node) {
  if (node.kind != NodeKind::Plain || (node.code != OpCode::Slice && node.code != OpCode::StridedSlice) ||
      !editor.shape_is_inferred(node.outputs[0])) {
    return std::nullopt;
  }
  const Shape& shape = editor.shape(node.inputs[0]);
  const auto bound = [&](size_t index) { return view_of(editor[node.inputs[index]]); };
  if (node.code == OpCode::Slice) return resolve_slice(shape, bound(1), bound(2));
  if (node.options.ellipsis_mask != 0 || node.options.new_axis_mask != 0) return std::nullopt;
  return resolve_strided_slice(shape, bound(1), bound(2), bound(3), node.options);
}

int TokenRows::leading_axes(TensorId id) const {
  const Tensor& tensor = editor_[id];
  const Shape& shape = tensor.shape;
  if (!editor_.shape_is_inferred(id) || bits_of(tensor.type) < 8 || tensor.quantization.scales.size() > 1)
    return 0;
  if (shape.rank() >= 2 && shape[0] == batch_ && shape[1] == tokens_) return 2;
  return shape.rank() >= 1 && shape[0] == int64_t{batch_} * tokens_ ? 1 : 0;
}

bool TokenRows::is_within_row(int32_t axis, TensorId id) const {
  return (axis < 0 ? axis + editor_.shape(id).rank() : axis) >= leading_axes(id);
}

bool TokenRows::add_whole(const Node& node, size_t index, std::vector<RowOperand>& operands) const {
  const int axes = leading_axes(node.inputs[index]);
  operands.push_back({index, axes, axes});
  return axes > 0;
}

bool TokenRows::add_broadcast(const Node& node, size_t index, std::vector<RowOperand>& operands) const {
  const Tensor& operand = editor_[node.inputs[index]];
  const int axes = leading_axes(node.outputs[0]);
  const int own_axes = axes - (editor_.shape(node.outputs[0]).rank() - operand.shape.rank());
  if (own_axes <= 0 || operand.shape.count(0, own_axes) == 1) return operand.is_constant();
  if (bits_of(operand.type) < 8) return false;
  if (own_axes == axes && leading_axes(node.inputs[index]) == axes) return add_whole(node, index, operands);
  // A table with a row for each position: position embeddings, or RoPE's cosines and sines.
  operands.push_back({index, own_axes, axes, /*shared_by_batch=*/true});
  return axes == 2 && operand.shape[own_axes - 1] == tokens_ && operand.shape.count(0, own_axes) == tokens_;
}

/// For nodes whose only row operand is their first.
bool TokenRows::works_within_rows(const Node& node) const {
  const TensorId input = node.inputs[0];
  const int axes = leading_axes(input);
  if (node.kind == NodeKind::LayerNorm) return is_within_row(-1, input);
  if (node.is_alias()) return true;
  if (axes != leading_axes(node.outputs[0])) return false;
  if (std::ranges::count(kValueMappingCodes, node.code) > 0) return true;
  if (node.code == OpCode::Softmax) return is_within_row(-1, input);
  if (node.code == OpCode::Mean || node.code == OpCode::Sum) {
    const std::span<const int32_t> reduced = editor_.integers_of(node.inputs[1]);
    return reduced.size() == 1 && is_within_row(reduced[0], input);
  }
  // A slice within rows, as in RoPE. Its bounds must not name the length, which packing changes.
  const int32_t leading_bits = (1 << axes) - 1;
  const std::optional<SliceRanges> slice = constant_slice(editor_, node);
  return slice && node.code == OpCode::StridedSlice &&
         (node.options.begin_mask & leading_bits) == leading_bits &&
         (node.options.end_mask & leading_bits) == leading_bits &&
         (node.options.shrink_axis_mask & leading_bits) == 0 && slice->ranges[0].step == 1 &&
         slice->ranges[axes - 1].step == 1;
}

std::optional<std::vector<RowOperand>> TokenRows::row_operands(const Node& node) const {
  if (node.outputs.size() != 1 || node.inputs.empty() || leading_axes(node.outputs[0]) == 0)
    return std::nullopt;
  std::vector<RowOperand> operands;
  bool fits = true;
  if (node.kind == NodeKind::Attention) {
    for (size_t index = 0; index < Node::kFirstBias; ++index) {
      fits &= add_whole(node, index, operands) && operands.back().packed_axes == 2;
    }
  } else if (node.kind == NodeKind::Linear) {
    fits = node.code == OpCode::FullyConnected && node.has_constant_weights(editor_.graph()) &&
           add_whole(node, 0, operands) && is_within_row(-1, node.inputs[0]) &&
           is_within_row(-1, node.outputs[0]) &&
           (node.residual(0) == kNoTensor || add_whole(node, Node::kLinearOperands, operands));
  } else if (node.kind == NodeKind::Plain && std::ranges::count(kBroadcastingCodes, node.code) > 0) {
    fits = add_broadcast(node, 0, operands) && add_broadcast(node, 1, operands);
  } else if (node.kind == NodeKind::Rope) {
    fits = add_whole(node, 0, operands) && operands.back().packed_axes == 2 &&
           add_broadcast(node, 1, operands) && add_broadcast(node, 2, operands);
  } else if (node.is_plain(OpCode::Concatenation)) {
    fits = is_within_row(node.options.axis, node.outputs[0]);
    for (size_t index = 0; index < node.inputs.size(); ++index) fits &= add_whole(node, index, operands);
  } else {
    const auto is_fixed = [&](TensorId id) { return id == kNoTensor || editor_[id].is_constant(); };
    fits = node.inputs[0] != kNoTensor && add_whole(node, 0, operands) &&
           std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_fixed) && works_within_rows(node);
  }
  return fits ? std::optional(operands) : std::nullopt;
}

bool TokenRows::takes_first_token(const Node& node, TensorId id) const {
  if (node.kind != NodeKind::Plain || node.input(0) != id || leading_axes(id) != 2) return false;
  if (node.code == OpCode::Gather) {
    const std::span<const int32_t> ids = editor_.integers_of(node.inputs[1]);
    return node.options.axis == 1 && node.options.batch_dims == 0 && ids.size() == 1 && ids[0] == 0;
  }
  const std::optional<SliceRanges> slice = constant_slice(editor_, node);
  if (!slice || slice->ranges[1].first != 0 || slice->ranges[1].count != 1 || slice->ranges[1].step != 1)
    return false;
  // Bounds that count from the end would pick other tokens at other lengths.
  const std::span<const int32_t> begins = editor_.integers_of(node.inputs[1]);
  const std::span<const int32_t> ends = editor_.integers_of(node.inputs[2]);
  return begins.size() > 1 && ends.size() > 1 && begins[1] == 0 && ends[1] >= 0;
}

}  // namespace textlite

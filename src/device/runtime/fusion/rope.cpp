// RoPE: x * cosines + CONCATENATION(x's second half, x's first half) * sines becomes one node. The match
// starts at CONCATENATION.
#include "device/runtime/fusion/passes.h"
#include "device/runtime/fusion/token_rows.h"

namespace textlite {
namespace {

/// The tensor [batch, tokens, heads, size] of which `id` is the first or the second half of each head.
TensorId whole_of_half(FusionEditor& editor, TensorId id, int half) {
  constexpr int32_t kLeadingAxes = 0b111;
  const Node* node = editor.producer(id, OpCode::StridedSlice);
  const std::optional<SliceRanges> slice = node ? constant_slice(editor, *node) : std::nullopt;
  if (!slice) return kNoTensor;
  const Shape& whole = editor.shape(node->inputs[0]);
  const Options& options = node->options;
  bool fits = whole.rank() == 4 && options.shrink_axis_mask == 0 &&
              (options.begin_mask & options.end_mask & kLeadingAxes) == kLeadingAxes &&
              2 * slice->ranges[3].count == whole[3] && slice->ranges[3].first == half * whole[3] / 2;
  for (int axis = 0; fits && axis < 4; ++axis) fits = slice->ranges[axis].step == 1;
  return fits ? node->inputs[0] : kNoTensor;
}

bool fuse_rotation(FusionEditor& editor, const Node& swap) {
  if (swap.inputs.size() != 2 || swap.options.axis != 3 || swap.options.activation != Activation::None)
    return false;
  const TensorId input = whole_of_half(editor, swap.inputs[0], 1);
  const Node* turned = editor.only_consumer(swap.outputs[0], OpCode::Mul);
  if (input == kNoTensor || input != whole_of_half(editor, swap.inputs[1], 0) || !turned ||
      turned->options.activation != Activation::None) {
    return false;
  }
  Node* sum = editor.only_consumer(turned->outputs[0], OpCode::Add);
  const Node* straight =
      sum ? editor.producer(other_operand(*sum, turned->outputs[0]), OpCode::Mul) : nullptr;
  if (!straight || sum->options.activation != Activation::None ||
      std::ranges::count(straight->inputs, input) != 1)
    return false;

  const std::vector<TensorId> operands{input, other_operand(*straight, input),
                                       other_operand(*turned, swap.outputs[0])};
  const Shape table{1, editor.shape(input)[1], 1, editor.shape(input)[3]};
  const auto is_float = [&](TensorId id) { return editor.is_float(id) && editor.shape_is_inferred(id); };
  if (!std::ranges::all_of(operands, is_float) || !is_float(sum->outputs[0]) ||
      editor.shape(operands[1]) != table || editor.shape(operands[2]) != table) {
    return false;
  }
  sum->kind = NodeKind::Rope;
  sum->inputs = operands;
  return true;
}

}  // namespace

int fuse_rope(FusionEditor& editor) {
  return editor.fuse_each(OpCode::Concatenation,
                          [&](const Node& node) { return fuse_rotation(editor, node); });
}

}  // namespace textlite

// LayerNorm: scale * (x - mean) * rsqrt(variance + epsilon) + shift, over the last axis,
// becomes one node, as does RMSNorm, which has no mean. The match starts at RSQRT, the rarest of its
// operators.
#include <cmath>

#include "device/runtime/fusion/passes.h"

namespace textlite {
namespace {

class LayerNormMatcher {
 public:
  LayerNormMatcher(FusionEditor& editor, bool centres) : editor_(editor), centres_(centres) {}

  bool fuse(const Node& rsqrt) {
    inverse_deviation_ = rsqrt.outputs[0];
    if (!editor_.is_float(inverse_deviation_) || !match_variance(rsqrt.inputs[0])) return false;
    for (const int index : editor_.consumers(inverse_deviation_)) {
      // Some converters drop the reduced axis, and reshape it back where the statistic meets the input.
      Node& user = editor_.nodes[index];
      const TensorId per_row = user.is_alias() ? user.outputs[0] : inverse_deviation_;
      Node* product = user.is_alias() ? plain_consumer(per_row, OpCode::Mul) : &user;
      if (!product || editor_.producer(product->outputs[0], OpCode::Mul) != product) continue;
      if (is_one_for_each_row(per_row) && fuse_product(*product, other_operand(*product, per_row)))
        return true;
    }
    return false;
  }

 private:
  Node* plain_consumer(TensorId id, OpCode code) {
    Node* node = editor_.only_consumer(id, code);
    return node && node->options.activation == Activation::None ? node : nullptr;
  }

  TensorId before_reshape(TensorId id) {
    const Node* node = editor_.producer(id);
    return node && node->is_alias() ? node->inputs[0] : id;
  }

  bool is_one_for_each_row(TensorId id) const {
    Shape expected = editor_.shape(input_);
    expected[-1] = 1;
    return editor_.shape(id) == expected;
  }

  /// A constant with a value for each column.
  bool is_parameter(TensorId id) const {
    const Shape& shape = editor_.shape(id);
    return editor_.is_float(id) && editor_[id].is_constant() && shape.rank() >= 1 &&
           shape.rank() <= editor_.shape(input_).rank() && shape[-1] == editor_.shape(input_)[-1] &&
           shape.count() == shape[-1];
  }

  /// Over the last axis, and over no other that holds more than one value.
  bool reduces_rows(const Node& reduction) const {
    const Shape& shape = editor_.shape(reduction.inputs[0]);
    bool has_last = false;
    for (const int32_t listed : editor_.integers_of(reduction.inputs[1])) {
      const int64_t axis = listed < 0 ? int64_t{listed} + shape.rank() : listed;
      if (axis < 0 || axis >= shape.rank()) return false;
      has_last |= axis == shape.rank() - 1;
      const bool always_one =
          editor_.shape_is_inferred(reduction.inputs[0]) && shape[static_cast<int>(axis)] == 1;
      if (axis != shape.rank() - 1 && !always_one) return false;
    }
    return has_last;
  }

  /// What `mean` averages along rows: by MEAN, or by SUM and a factor.
  TensorId averaged(TensorId mean) {
    mean = before_reshape(mean);
    const Node* reduction = editor_.producer(mean, OpCode::Mean);
    std::optional<float> factor;
    if (const Node* product = editor_.producer(mean, OpCode::Mul)) {
      factor = editor_.scalar_of(product->inputs[1]);
      reduction = factor ? editor_.producer(before_reshape(product->inputs[0]), OpCode::Sum) : nullptr;
    }
    if (!reduction || !reduces_rows(*reduction)) return kNoTensor;
    const int32_t width = editor_.shape(reduction->inputs[0])[-1];
    return !factor || std::abs(*factor * width - 1) < 1e-6F ? reduction->inputs[0] : kNoTensor;
  }

  bool is_centring(const Node* difference) {
    return difference && difference->inputs[0] == input_ && averaged(difference->inputs[1]) == input_ &&
           is_one_for_each_row(difference->inputs[1]);
  }

  /// Finds the input and epsilon from variance + epsilon.
  bool match_variance(TensorId id) {
    const Node* sum = editor_.producer(before_reshape(id), OpCode::Add);
    if (!sum) return false;
    const int constant_side = editor_.scalar_of(sum->inputs[1]) ? 1 : 0;
    const std::optional<float> epsilon = editor_.scalar_of(sum->inputs[constant_side]);
    const TensorId squares = averaged(sum->inputs[1 - constant_side]);
    if (!epsilon || squares == kNoTensor) return false;
    epsilon_ = *epsilon;

    const Node* product = editor_.producer(squares, OpCode::Mul);
    const bool times_itself = product && product->inputs[0] == product->inputs[1];
    const Node* square = times_itself ? product : editor_.producer(squares, OpCode::Square);
    if (!centres_) {
      input_ = square ? square->inputs[0] : kNoTensor;
      return square && editor_.is_float(input_);
    }
    const Node* difference = square ? editor_.producer(square->inputs[0], OpCode::Sub)
                                    : editor_.producer(squares, OpCode::SquaredDifference);
    if (!difference) return false;
    input_ = difference->inputs[0];
    return editor_.is_float(input_) && is_centring(difference);
  }

  /// `product` is the inverse deviation times `other`.
  bool fuse_product(Node& product, TensorId other) {
    if (!centres_) return other == input_ && fuse_with_parameters(product);

    // (x - mean) * inverse deviation
    if (is_centring(editor_.producer(other, OpCode::Sub))) return fuse_with_parameters(product);

    // PyTorch's converter: x * inverse deviation + (0 - mean * inverse deviation)
    TensorId shift = kNoTensor;
    if (other == input_) {
      Node* sum = match_offset(product.outputs[0], inverse_deviation_, shift);
      return sum && editor_.scalar_of(shift) == 0.0F && fuse_with_parameters(*sum);
    }

    // Keras: x * factor + (shift - mean * factor), where factor = inverse deviation * scale
    const TensorId factor = product.outputs[0];
    if (!is_parameter(other)) return false;
    for (const int index : editor_.consumers(factor)) {
      const TensorId scaled = editor_.nodes[index].outputs[0];
      if (!editor_.producer(scaled, OpCode::Mul) || other_operand(editor_.nodes[index], factor) != input_)
        continue;
      Node* sum = match_offset(scaled, factor, shift);
      return sum && is_parameter(shift) && replace(*sum, other, shift);
    }
    return false;
  }

  /// The node that computes scaled + (shift - mean * factor).
  Node* match_offset(TensorId scaled, TensorId factor, TensorId& shift) {
    Node* sum = plain_consumer(scaled, OpCode::Add);
    if (!sum || editor_.shape(sum->outputs[0]) != editor_.shape(input_)) return nullptr;
    const TensorId offset = other_operand(*sum, scaled);
    const Node* difference = editor_.producer(before_reshape(offset), OpCode::Sub);
    const Node* product = difference ? editor_.producer(difference->inputs[1], OpCode::Mul) : nullptr;
    if (!product || (product->inputs[0] != factor && product->inputs[1] != factor)) return nullptr;
    const TensorId mean = other_operand(*product, factor);
    const bool rows_line_up = is_one_for_each_row(offset)
                                  ? editor_.shape(mean) == editor_.shape(factor)
                                  : offset == difference->outputs[0] && is_one_for_each_row(mean);
    shift = difference->inputs[0];
    return rows_line_up && averaged(mean) == input_ ? sum : nullptr;
  }

  /// Takes in the scale and the shift that follow, unless something else reads the values before them.
  bool fuse_with_parameters(Node& normalized) {
    Node* scaled = plain_consumer(normalized.outputs[0], OpCode::Mul);
    const TensorId scale = scaled ? other_operand(*scaled, normalized.outputs[0]) : kNoTensor;
    if (!scaled || !is_parameter(scale)) {
      const int32_t width = editor_.shape(input_)[-1];
      if (width < 1 || width > kMaxWidthWithoutScale) return false;
      return replace(normalized, editor_.floats("ones", std::vector<float>(width, 1)), kNoTensor);
    }
    Node* shifted = plain_consumer(scaled->outputs[0], OpCode::Add);
    const TensorId shift = shifted ? other_operand(*shifted, scaled->outputs[0]) : kNoTensor;
    return shifted && is_parameter(shift) ? replace(*shifted, scale, shift)
                                          : replace(*scaled, scale, kNoTensor);
  }

  bool replace(Node& last, TensorId scale, TensorId shift) const {
    if (!editor_.is_float(last.outputs[0])) return false;
    last.kind = NodeKind::LayerNorm;
    last.inputs = {input_, scale, shift};
    last.epsilon = epsilon_;
    last.centres = centres_;
    return true;
  }

  /// The width comes from the file, and here no constant of that size vouches for it.
  static constexpr int32_t kMaxWidthWithoutScale = 1 << 14;

  FusionEditor& editor_;
  bool centres_;
  TensorId input_ = kNoTensor;
  TensorId inverse_deviation_ = kNoTensor;
  float epsilon_ = 0;
};

}  // namespace

int fuse_layer_norms(FusionEditor& editor) {
  return editor.fuse_each(OpCode::Rsqrt,
                          [&](const Node& node) { return LayerNormMatcher(editor, true).fuse(node); });
}

int fuse_rms_norms(FusionEditor& editor) {
  return editor.fuse_each(OpCode::Rsqrt,
                          [&](const Node& node) { return LayerNormMatcher(editor, false).fuse(node); });
}

}  // namespace textlite

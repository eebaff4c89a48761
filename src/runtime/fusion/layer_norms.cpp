// scale * (x - mean) * rsqrt(variance + epsilon) + shift, over the last axis, becomes one node.
// The match starts at RSQRT, the rarest of its operators.
#include <cmath>

#include "runtime/fusion/passes.h"

namespace textlite {
namespace {

class LayerNormMatcher {
 public:
  explicit LayerNormMatcher(Draft& draft) : draft_(draft) {}

  bool fuse(const Node& rsqrt) {
    if (!draft_.is_float(rsqrt.outputs[0]) || !match_variance(rsqrt.inputs[0])) return false;
    const TensorId inverse_deviation = last_reshape(rsqrt.outputs[0]);
    Node* product = plain_consumer(inverse_deviation, OpCode::Mul);
    if (!product || !is_one_for_each_row(inverse_deviation)) return false;
    const TensorId other = other_operand(*product, inverse_deviation);
    return is_centred(other) ? fuse_scale_last(*product) : fuse_scale_first(*product, other);
  }

 private:
  Node* plain_consumer(TensorId id, OpCode code) {
    Node* node = draft_.only_consumer(id, code);
    return node && node->options.activation == Activation::None ? node : nullptr;
  }

  TensorId before_reshapes(TensorId id) {
    for (const Node* node = draft_.producer(id); node && node->is_alias(); node = draft_.producer(id)) {
      id = node->inputs[0];
    }
    return id;
  }

  TensorId last_reshape(TensorId id) {
    while (const Node* reshape = draft_.only_consumer(id, OpCode::Reshape)) id = reshape->outputs[0];
    return id;
  }

  bool is_one_for_each_row(TensorId id) const {
    Shape expected = draft_.shape(input_);
    expected[-1] = 1;
    return draft_.shape(id) == expected;
  }

  /// A constant with a value for each column.
  bool is_parameter(TensorId id) const {
    const Shape& shape = draft_.shape(id);
    return draft_.is_float(id) && draft_.tensor(id).is_constant() && shape.rank() >= 1 &&
           shape.rank() <= draft_.shape(input_).rank() && shape[-1] == draft_.shape(input_)[-1] &&
           shape.count() == shape[-1];
  }

  /// What `mean` averages over the last axis: by MEAN, or by SUM and a factor.
  TensorId averaged(TensorId mean) {
    mean = before_reshapes(mean);
    const Node* reduction = draft_.producer(mean, OpCode::Mean);
    std::optional<float> factor;
    if (const Node* product = draft_.producer(mean, OpCode::Mul)) {
      factor = draft_.scalar(product->inputs[1]);
      reduction = factor ? draft_.producer(before_reshapes(product->inputs[0]), OpCode::Sum) : nullptr;
    }
    if (!reduction) return kNoTensor;
    const Shape& shape = draft_.shape(reduction->inputs[0]);
    const std::span<const int32_t> axes = draft_.integers(reduction->inputs[1]);
    const bool last_axis =
        shape.rank() > 0 && axes.size() == 1 && (axes[0] == -1 || axes[0] == shape.rank() - 1);
    return last_axis && (!factor || std::abs(*factor * shape[-1] - 1) < 1e-6F) ? reduction->inputs[0]
                                                                               : kNoTensor;
  }

  bool is_mean(TensorId id) { return averaged(id) == input_ && is_one_for_each_row(id); }

  bool is_centred(TensorId id) {
    const Node* difference = draft_.producer(id, OpCode::Sub);
    return difference && difference->inputs[0] == input_ && is_mean(difference->inputs[1]);
  }

  /// Finds the input and epsilon from variance + epsilon.
  bool match_variance(TensorId id) {
    const Node* sum = draft_.producer(before_reshapes(id), OpCode::Add);
    if (!sum) return false;
    const int constant_side = draft_.scalar(sum->inputs[1]) ? 1 : 0;
    const std::optional<float> epsilon = draft_.scalar(sum->inputs[constant_side]);
    const TensorId squares = averaged(sum->inputs[1 - constant_side]);
    if (!epsilon || squares == kNoTensor) return false;
    epsilon_ = *epsilon;

    const Node* difference = draft_.producer(squares, OpCode::SquaredDifference);
    const Node* product = draft_.producer(squares, OpCode::Mul);
    const Node* square = product && product->inputs[0] == product->inputs[1]
                             ? product
                             : draft_.producer(squares, OpCode::Square);
    if (square) difference = draft_.producer(square->inputs[0], OpCode::Sub);
    if (!difference) return false;
    input_ = difference->inputs[0];
    return draft_.is_float(input_) && is_mean(difference->inputs[1]);
  }

  /// PyTorch's spelling: ((x - mean) * inverse deviation) * scale [+ shift].
  bool fuse_scale_last(const Node& normalized) {
    Node* scaled = plain_consumer(normalized.outputs[0], OpCode::Mul);
    if (!scaled) return false;
    const TensorId scale = other_operand(*scaled, normalized.outputs[0]);
    if (!is_parameter(scale)) return false;
    Node* shifted = plain_consumer(scaled->outputs[0], OpCode::Add);
    const TensorId shift = shifted ? other_operand(*shifted, scaled->outputs[0]) : kNoTensor;
    return shifted && is_parameter(shift) ? replace(*shifted, scale, shift)
                                          : replace(*scaled, scale, kNoTensor);
  }

  /// Keras's spelling: x * factor + (shift - mean * factor), where factor = inverse deviation * scale.
  bool fuse_scale_first(const Node& factor_product, TensorId scale) {
    const TensorId factor = factor_product.outputs[0];
    if (!is_parameter(scale)) return false;
    for (const int index : draft_.consumers(factor)) {
      const TensorId scaled = draft_.nodes[index].outputs[0];
      if (!draft_.producer(scaled, OpCode::Mul) || other_operand(draft_.nodes[index], factor) != input_)
        continue;
      Node* sum = plain_consumer(scaled, OpCode::Add);
      const Node* offset = sum ? draft_.producer(other_operand(*sum, scaled), OpCode::Sub) : nullptr;
      const Node* scaled_mean = offset ? draft_.producer(offset->inputs[1], OpCode::Mul) : nullptr;
      if (!scaled_mean || !is_parameter(offset->inputs[0])) return false;
      const bool uses_factor = scaled_mean->inputs[0] == factor || scaled_mean->inputs[1] == factor;
      return uses_factor && is_mean(other_operand(*scaled_mean, factor)) &&
             replace(*sum, scale, offset->inputs[0]);
    }
    return false;
  }

  bool replace(Node& last, TensorId scale, TensorId shift) const {
    if (!draft_.is_float(last.outputs[0])) return false;
    last.kind = NodeKind::LayerNorm;
    last.inputs = {input_, scale, shift};
    last.epsilon = epsilon_;
    return true;
  }

  Draft& draft_;
  TensorId input_ = kNoTensor;
  float epsilon_ = 0;
};

}  // namespace

int fuse_layer_norms(Draft& draft) {
  int fused = 0;
  for (const Node& node : draft.nodes) {
    if (node.kind == NodeKind::Plain && node.code == OpCode::Rsqrt)
      fused += LayerNormMatcher(draft).fuse(node);
  }
  draft.tidy();
  return fused;
}

}  // namespace textlite

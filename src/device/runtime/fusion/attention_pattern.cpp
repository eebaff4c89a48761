// softmax(scale * queries x transposed keys + biases) x values, with the transposes around it, becomes one
// node on [batch, tokens, heads, size]. The match starts at SOFTMAX.
#include <algorithm>
#include <array>

#include "device/runtime/fusion/passes.h"

namespace textlite {
namespace {

/// For each axis of a tensor, which axis it is of [batch, heads, rows, columns].
using AxisRoles = std::array<int, 4>;
constexpr AxisRoles kMatrixOrder{0, 1, 2, 3};
constexpr AxisRoles kTransposedOrder{0, 1, 3, 2};
constexpr AxisRoles kTokenOrder{0, 2, 1, 3};

/// No converter puts more operators than this between two of the pattern's landmarks.
constexpr int kMaxDetour = 8;

class AttentionMatcher {
 public:
  explicit AttentionMatcher(Draft& draft) : draft_(draft) { fused_.kind = NodeKind::Attention; }

  bool fuse(const Node& softmax) {
    const TensorId weights = after_batch_reshapes(softmax.outputs[0]);
    const Node* weighted = draft_.only_consumer(weights, OpCode::BatchMatmul);
    if (!weighted || weighted->inputs[0] != weights || weighted->options.transpose_left) return false;
    const TensorId context = after_batch_reshapes(weighted->outputs[0]);
    Node* last = draft_.only_consumer(context, OpCode::Transpose);
    if (!last || !std::ranges::equal(draft_.integers(last->inputs[1]), kTokenOrder)) return false;
    if (!draft_.is_float(weights) || !draft_.is_float(last->outputs[0]) || !draft_.shape_is_sure(context))
      return false;

    const Shape& heads = draft_.shape(context);
    scores_ = {heads[0], heads[1], heads[2], draft_.shape(weights)[-1]};
    fused_.inputs.assign(Node::kFirstBias, kNoTensor);
    const Node* product = match_scores(softmax.inputs[0], softmax.options.beta, 0);
    if (!product) return false;

    float value_scale = 1;
    fused_.inputs[0] =
        by_token(product->inputs[0], product->options.transpose_left, scores_[2], fused_.scale);
    fused_.inputs[1] =
        by_token(product->inputs[1], !product->options.transpose_right, scores_[3], fused_.scale);
    fused_.inputs[2] =
        by_token(weighted->inputs[1], weighted->options.transpose_right, scores_[3], value_scale);
    if (value_scale != 1 || std::ranges::count(fused_.inputs, kNoTensor) > 0) return false;
    fused_.outputs = last->outputs;
    *last = std::move(fused_);
    return true;
  }

 private:
  /// Some converters fold the heads into the batch around each product, which moves no value.
  bool keeps_matrices(const Node& reshape) const {
    const Shape& from = draft_.shape(reshape.inputs[0]);
    const Shape& to = draft_.shape(reshape.outputs[0]);
    const auto has_batch = [](const Shape& shape) { return shape.rank() == 3 || shape.rank() == 4; };
    return draft_.shape_is_sure(reshape.outputs[0]) && has_batch(from) && has_batch(to) &&
           from[-1] == to[-1] && from[-2] == to[-2];
  }

  TensorId after_batch_reshapes(TensorId id) {
    for (const Node* next = draft_.only_consumer(id, OpCode::Reshape); next && keeps_matrices(*next);
         next = draft_.only_consumer(id, OpCode::Reshape)) {
      id = next->outputs[0];
    }
    return id;
  }

  /// If `id` is a tensor times or over a scalar: that tensor, with `factor` updated.
  TensorId unscaled(TensorId id, float& factor) {
    const Node* quotient = draft_.producer(id, OpCode::Div);
    const Node* node = quotient ? quotient : draft_.producer(id, OpCode::Mul);
    for (int side = quotient ? 1 : 0; node && side < 2; ++side) {
      const std::optional<float> scalar = draft_.scalar(node->inputs[side]);
      if (!scalar || draft_.shape(node->inputs[1 - side]) != draft_.shape(id)) continue;
      factor = quotient ? factor / *scalar : factor * *scalar;
      return node->inputs[1 - side];
    }
    return kNoTensor;
  }

  /// Walks back from the scores, collecting the scale and biases, to the product of queries and keys.
  const Node* match_scores(TensorId id, float factor, int depth) {
    if (depth > kMaxDetour || !draft_.has_one_use(id) || !draft_.is_float(id)) return nullptr;
    if (draft_.shape(id).count() != scores_.count()) return nullptr;
    if (const Node* product = draft_.producer(id, OpCode::BatchMatmul)) {
      fused_.scale = factor;
      return product;
    }
    if (const Node* reshape = draft_.producer(id, OpCode::Reshape)) {
      return keeps_matrices(*reshape) ? match_scores(reshape->inputs[0], factor, depth + 1) : nullptr;
    }
    if (const TensorId source = unscaled(id, factor); source != kNoTensor) {
      return match_scores(source, factor, depth + 1);
    }
    const Node* sum = draft_.producer(id, OpCode::Add);
    if (!sum || draft_.shape(id) != scores_ || fused_.bias_factors.size() == Node::kMaxBiases) return nullptr;
    for (const int side : {0, 1}) {
      const TensorId bias = sum->inputs[1 - side];
      const Shape& shape = draft_.shape(bias);
      if (!draft_.is_float(bias) || shape.rank() == 0 || shape[-1] != scores_[-1]) continue;
      fused_.inputs.push_back(bias);
      fused_.bias_factors.push_back(factor);
      if (const Node* product = match_scores(sum->inputs[side], factor, depth + 1)) return product;
      fused_.inputs.pop_back();
      fused_.bias_factors.pop_back();
    }
    return nullptr;
  }

  /// Walks back from an operand of a product to where it was [batch, tokens, heads, size].
  TensorId by_token(TensorId id, bool transposed, int32_t tokens, float& factor) {
    AxisRoles roles = transposed ? kTransposedOrder : kMatrixOrder;
    for (int step = 0; step < kMaxDetour && draft_.is_float(id); ++step) {
      if (const TensorId source = unscaled(id, factor); source != kNoTensor) {
        id = source;
        continue;
      }
      const Shape& shape = draft_.shape(id);
      if (roles == kTokenOrder) {
        return shape == Shape{scores_[0], tokens, scores_[1], shape[-1]} ? id : kNoTensor;
      }
      const Node* reshape = draft_.producer(id, OpCode::Reshape);
      const Node* transpose = draft_.producer(id, OpCode::Transpose);
      if (reshape && keeps_matrices(*reshape) && roles[0] == 0 && roles[1] == 1) {
        id = reshape->inputs[0];
      } else if (transpose && undo(draft_.integers(transpose->inputs[1]), roles)) {
        id = transpose->inputs[0];
      } else {
        break;
      }
    }
    return kNoTensor;
  }

  /// Turns the roles of a transpose's output into those of its input.
  static bool undo(std::span<const int32_t> permutation, AxisRoles& roles) {
    if (std::ranges::equal(permutation, std::array{0, 2, 1})) {
      std::swap(roles[2], roles[3]);
      return true;
    }
    if (!std::ranges::is_permutation(permutation, kMatrixOrder)) return false;
    const AxisRoles output = roles;
    for (size_t axis = 0; axis < roles.size(); ++axis) roles[permutation[axis]] = output[axis];
    return true;
  }

  Draft& draft_;
  Node fused_;
  Shape scores_;
};

}  // namespace

int fuse_attention(Draft& draft) {
  int fused = 0;
  for (const Node& node : draft.nodes) {
    if (node.kind == NodeKind::Plain && node.code == OpCode::Softmax)
      fused += AttentionMatcher(draft).fuse(node);
  }
  draft.tidy();
  return fused;
}

}  // namespace textlite

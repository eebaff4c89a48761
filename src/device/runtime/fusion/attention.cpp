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
  explicit AttentionMatcher(FusionEditor& editor) : editor_(editor) { fused_.kind = NodeKind::Attention; }

  bool fuse(const Node& softmax) {
    const TensorId weights = after_batch_reshapes(softmax.outputs[0]);
    const Node* weighted = editor_.only_consumer(weights, OpCode::BatchMatmul);
    if (!weighted || weighted->inputs[0] != weights || weighted->options.transpose_left) return false;
    const TensorId context = after_batch_reshapes(weighted->outputs[0]);
    Node* last = editor_.only_consumer(context, OpCode::Transpose);
    if (!last || !std::ranges::equal(editor_.integers_of(last->inputs[1]), kTokenOrder)) return false;
    if (!editor_.is_float(weights) || !editor_.is_float(last->outputs[0]) ||
        !editor_.shape_is_inferred(context))
      return false;

    const Shape& heads = editor_.shape(context);
    scores_ = {heads[0], heads[1], heads[2], editor_.shape(weights)[-1]};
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
    const Shape& from = editor_.shape(reshape.inputs[0]);
    const Shape& to = editor_.shape(reshape.outputs[0]);
    const auto has_batch = [](const Shape& shape) { return shape.rank() == 3 || shape.rank() == 4; };
    return editor_.shape_is_inferred(reshape.outputs[0]) && has_batch(from) && has_batch(to) &&
           from[-1] == to[-1] && from[-2] == to[-2];
  }

  TensorId after_batch_reshapes(TensorId id) {
    for (const Node* next = editor_.only_consumer(id, OpCode::Reshape); next && keeps_matrices(*next);
         next = editor_.only_consumer(id, OpCode::Reshape)) {
      id = next->outputs[0];
    }
    return id;
  }

  /// If `id` is a tensor times or over a scalar: that tensor, with `factor` updated.
  TensorId unscaled(TensorId id, float& factor) {
    const Node* quotient = editor_.producer(id, OpCode::Div);
    const Node* node = quotient ? quotient : editor_.producer(id, OpCode::Mul);
    for (int side = quotient ? 1 : 0; node && side < 2; ++side) {
      const std::optional<float> scalar = editor_.scalar_of(node->inputs[side]);
      if (!scalar || editor_.shape(node->inputs[1 - side]) != editor_.shape(id)) continue;
      factor = quotient ? factor / *scalar : factor * *scalar;
      return node->inputs[1 - side];
    }
    return kNoTensor;
  }

  /// Walks back from the scores, collecting the scale and biases, to the product of queries and keys.
  const Node* match_scores(TensorId id, float factor, int depth) {
    if (depth > kMaxDetour || !editor_.has_one_use(id) || !editor_.is_float(id)) return nullptr;
    if (editor_.shape(id).count() != scores_.count()) return nullptr;
    if (const Node* product = editor_.producer(id, OpCode::BatchMatmul)) {
      fused_.scale = factor;
      return product;
    }
    if (const Node* reshape = editor_.producer(id, OpCode::Reshape)) {
      return keeps_matrices(*reshape) ? match_scores(reshape->inputs[0], factor, depth + 1) : nullptr;
    }
    if (const TensorId source = unscaled(id, factor); source != kNoTensor) {
      return match_scores(source, factor, depth + 1);
    }
    const Node* sum = editor_.producer(id, OpCode::Add);
    if (!sum || editor_.shape(id) != scores_ || fused_.bias_factors.size() == Node::kMaxBiases)
      return nullptr;
    for (const int side : {0, 1}) {
      const TensorId bias = sum->inputs[1 - side];
      const Shape& shape = editor_.shape(bias);
      if (!editor_.is_float(bias) || shape.rank() == 0 || shape[-1] != scores_[-1]) continue;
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
    for (int step = 0; step < kMaxDetour && editor_.is_float(id); ++step) {
      if (const TensorId source = unscaled(id, factor); source != kNoTensor) {
        id = source;
        continue;
      }
      const Shape& shape = editor_.shape(id);
      if (roles == kTokenOrder) {
        return shape == Shape{scores_[0], tokens, scores_[1], shape[-1]} ? id : kNoTensor;
      }
      const Node* reshape = editor_.producer(id, OpCode::Reshape);
      const Node* transpose = editor_.producer(id, OpCode::Transpose);
      if (reshape && keeps_matrices(*reshape) && roles[0] == 0 && roles[1] == 1) {
        id = reshape->inputs[0];
      } else if (transpose && undo(editor_.integers_of(transpose->inputs[1]), roles)) {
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

  FusionEditor& editor_;
  Node fused_;
  Shape scores_;
};

// Disentangled attention: DeBERTa adds to its scores the product of each query, or key, with a vector for its
// distance to the other token. A graph multiplies every token by every distance and picks from the products:
//   GATHER(RESHAPE(BATCH_MATMUL(by_head(queries), by_head(distances))), picks)
// Moved into the attention node, it needs neither the padding nor the products that are not picked.

/// What `id` was as [batch, tokens, heads, size].
TensorId before_heads_lead(FusionEditor& editor, TensorId id) {
  const Node* transpose = editor.producer(id, OpCode::Transpose);
  const bool swaps = transpose && std::ranges::equal(editor.integers_of(transpose->inputs[1]), kTokenOrder);
  return swaps ? transpose->inputs[0] : kNoTensor;
}

bool are_reshaped_alike(FusionEditor& editor, TensorId first, TensorId second) {
  const Node* one = editor.producer(first, OpCode::Reshape);
  const Node* other = editor.producer(second, OpCode::Reshape);
  return one && other && one->inputs[0] == other->inputs[0] && editor.shape(first) == editor.shape(second);
}

/// Turns one of the biases into a relative term, if it is one.
void fuse_relative_term(FusionEditor& editor, Node& attention, ptrdiff_t index) {
  const auto operand = attention.inputs.begin() + Node::kFirstBias + index;
  const TensorId bias = *operand;
  const Node* gather = editor.producer(bias, OpCode::Gather);
  if (!gather || gather->options.axis != 2 || gather->options.batch_dims != 0 ||
      !editor.shape_is_inferred(bias))
    return;
  const Node* flatten = editor.producer(gather->inputs[0], OpCode::Reshape);
  const Node* product = flatten ? editor.producer(flatten->inputs[0], OpCode::BatchMatmul) : nullptr;
  if (!product || product->options.transpose_left || !product->options.transpose_right) return;

  const TensorId vectors = product->inputs[1];
  const TensorId picks = gather->inputs[1];
  const Shape& queries = editor.shape(attention.inputs[0]);
  const auto [batch, tokens, heads, size] = std::array{queries[0], queries[1], queries[2], queries[3]};
  const Shape& distances = editor.shape(vectors);
  const bool fits = editor.is_float(vectors) && editor[picks].type == DType::Int32 &&
                    editor.shape(bias) == Shape{batch, heads, tokens, tokens} &&
                    editor.shape(picks) == Shape{tokens, tokens} && distances.rank() == 4 &&
                    distances == Shape{1, heads, distances[2], size} && distances[2] == int64_t{2} * tokens;
  const TensorId contents = before_heads_lead(editor, product->inputs[0]);
  for (const bool of_keys : {false, true}) {
    if (!fits || contents == kNoTensor ||
        !are_reshaped_alike(editor, contents, attention.inputs[of_keys ? 1 : 0]))
      continue;
    attention.relative_terms.push_back({of_keys, attention.bias_factors[index]});
    attention.bias_factors.erase(attention.bias_factors.begin() + index);
    attention.inputs.erase(operand);
    attention.inputs.insert(attention.inputs.end(), {vectors, picks});
    return;
  }
}

}  // namespace

int fuse_attention(FusionEditor& editor) {
  return editor.fuse_each(OpCode::Softmax,
                          [&](const Node& node) { return AttentionMatcher(editor).fuse(node); });
}

void fuse_relative_terms(FusionEditor& editor) {
  for (Node& node : editor.nodes) {
    for (auto index = std::ssize(node.bias_factors); index-- > 0;) fuse_relative_term(editor, node, index);
  }
  editor.refresh();
}

}  // namespace textlite

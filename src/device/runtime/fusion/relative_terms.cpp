// DeBERTa adds to its scores the product of each query, or key, with a vector for its distance to the other
// token. A graph multiplies every token by every distance and picks from the products:
//   GATHER(RESHAPE(BATCH_MATMUL(by_head(queries), by_head(distances))), picks)
// Moved into the attention node, it needs neither the padding nor the products that are not picked.
#include <algorithm>
#include <array>

#include "device/runtime/fusion/passes.h"

namespace textlite {
namespace {

struct RelativeMatch {
  bool of_keys = false;
  TensorId distances = kNoTensor;
  TensorId picks = kNoTensor;
};

/// What `id` was as [batch, tokens, heads, size].
TensorId before_heads_lead(Draft& draft, TensorId id) {
  const Node* transpose = draft.producer(id, OpCode::Transpose);
  const bool swaps =
      transpose && std::ranges::equal(draft.integers(transpose->inputs[1]), std::array{0, 2, 1, 3});
  return swaps ? transpose->inputs[0] : kNoTensor;
}

bool are_reshaped_alike(Draft& draft, TensorId first, TensorId second) {
  const Node* one = draft.producer(first, OpCode::Reshape);
  const Node* other = draft.producer(second, OpCode::Reshape);
  return one && other && one->inputs[0] == other->inputs[0] && draft.shape(first) == draft.shape(second);
}

std::optional<RelativeMatch> match_relative_term(Draft& draft, const Node& attention, TensorId bias) {
  const Node* gather = draft.producer(bias, OpCode::Gather);
  if (!gather || gather->options.axis != 2 || gather->options.batch_dims != 0 || !draft.shape_is_sure(bias))
    return std::nullopt;
  const Node* flatten = draft.producer(gather->inputs[0], OpCode::Reshape);
  const Node* product = flatten ? draft.producer(flatten->inputs[0], OpCode::BatchMatmul) : nullptr;
  if (!product || product->options.transpose_left || !product->options.transpose_right) return std::nullopt;

  const RelativeMatch match{.distances = product->inputs[1], .picks = gather->inputs[1]};
  const Shape& queries = draft.shape(attention.inputs[0]);
  const auto [batch, tokens, heads, size] = std::array{queries[0], queries[1], queries[2], queries[3]};
  const Shape& distances = draft.shape(match.distances);
  const bool fits = draft.is_float(match.distances) && draft.tensor(match.picks).type == DType::Int32 &&
                    draft.shape(bias) == Shape{batch, heads, tokens, tokens} &&
                    draft.shape(match.picks) == Shape{tokens, tokens} && distances.rank() == 4 &&
                    distances == Shape{1, heads, distances[2], size} && distances[2] == int64_t{2} * tokens;
  const TensorId contents = before_heads_lead(draft, product->inputs[0]);
  for (const bool of_keys : {false, true}) {
    if (fits && contents != kNoTensor &&
        are_reshaped_alike(draft, contents, attention.inputs[of_keys ? 1 : 0]))
      return RelativeMatch{of_keys, match.distances, match.picks};
  }
  return std::nullopt;
}

}  // namespace

void fuse_relative_terms(Draft& draft) {
  for (Node& node : draft.nodes) {
    for (size_t index = node.bias_factors.size(); index-- > 0;) {
      const auto operand = static_cast<ptrdiff_t>(Node::kFirstBias + index);
      const std::optional<RelativeMatch> match = match_relative_term(draft, node, node.inputs[operand]);
      if (!match) continue;
      node.relative_terms.push_back({match->of_keys, node.bias_factors[index]});
      node.bias_factors.erase(node.bias_factors.begin() + static_cast<ptrdiff_t>(index));
      node.inputs.erase(node.inputs.begin() + operand);
      node.inputs.insert(node.inputs.end(), {match->distances, match->picks});
    }
  }
  draft.tidy();
}

}  // namespace textlite

#include "tools/export/pooling.h"

namespace textlite::exporter {
namespace {

/// `weights` are int32 [B, T].
TensorId weighted_sum(const Blocks& blocks, TensorId states, TensorId weights) {
  return blocks.graph.reduce(OpCode::Sum, blocks.graph.mul(states, per_token_factor(blocks, weights)), 1,
                             false);
}

/// [B, 1]: one over the square root of the weights' total. RSQRT has integer kernels, which DIV lacks.
TensorId inverse_root_of_total(GraphBuilder& graph, TensorId weights) {
  const TensorId total =
      graph.apply(OpCode::Maximum, {graph.reduce(OpCode::Sum, weights, 1, true), graph.integer(1)});
  return graph.apply(OpCode::Rsqrt, {graph.cast(total, DType::Float32)});
}

TensorId weighted_mean(const Blocks& blocks, TensorId states, TensorId weights) {
  GraphBuilder& graph = blocks.graph;
  const TensorId inverse_root = inverse_root_of_total(graph, weights);
  const TensorId sum = weighted_sum(blocks, states, weights);
  return graph.mul(sum, graph.mul(inverse_root, inverse_root));
}

/// The vector of the pooled token that is the `ordinal`th, counting from 1.
TensorId nth_pooled(const Blocks& blocks, const Tokens& tokens, TensorId states, TensorId ordinal) {
  const TensorId reached = blocks.where(blocks.running_sum(tokens.pooled), OpCode::Equal, ordinal);
  return weighted_sum(blocks, states, blocks.graph.mul(reached, tokens.pooled));
}

TensorId first_pooled(const Blocks& blocks, const Tokens& tokens, TensorId states) {
  GraphBuilder& graph = blocks.graph;
  if (tokens.pooled != tokens.real) return nth_pooled(blocks, tokens, states, graph.integer(1));
  return graph.reshape(graph.slice(states, 1, 0, 1), {tokens.batch, blocks.width_of(states)});
}

/// Tokens outside the pool are replaced by one inside, since a very low filler would use up an integer's
/// range.
TensorId largest_pooled(const Blocks& blocks, const Tokens& tokens, TensorId states) {
  GraphBuilder& graph = blocks.graph;
  const TensorId filler = graph.reshape(first_pooled(blocks, tokens, states), {tokens.batch, 1, -1});
  const TensorId inside = graph.mul(states, per_token_factor(blocks, tokens.pooled));
  const TensorId outside =
      graph.mul(filler, per_token_factor(blocks, graph.sub(graph.integer(1), tokens.pooled)));
  return graph.reduce(OpCode::ReduceMax, graph.add(inside, outside), 1, false);
}

}  // namespace

TensorId pool_tokens(const Blocks& blocks, const Tokens& tokens, TensorId states, Pooling pooling) {
  GraphBuilder& graph = blocks.graph;
  const GraphBuilder::Scope scope(graph, "pooling");
  switch (pooling) {
    case Pooling::FirstToken:
      break;
    case Pooling::LastToken:
      return nth_pooled(blocks, tokens, states, graph.reduce(OpCode::Sum, tokens.pooled, 1, true));
    case Pooling::Max:
      return largest_pooled(blocks, tokens, states);
    case Pooling::Mean:
      return weighted_mean(blocks, states, tokens.pooled);
    case Pooling::WeightedMean:
      return weighted_mean(blocks, states, graph.mul(blocks.running_sum(tokens.real), tokens.pooled));
    case Pooling::MeanSqrtLength: {
      const TensorId sum = weighted_sum(blocks, states, tokens.pooled);
      return graph.mul(sum, inverse_root_of_total(graph, tokens.pooled));
    }
  }
  return first_pooled(blocks, tokens, states);
}

TensorId unit_length(const Blocks& blocks, TensorId rows) {
  constexpr float kSmallestSquare = 1e-24F;
  GraphBuilder& graph = blocks.graph;
  const GraphBuilder::Scope scope(graph, "unit_length");
  const TensorId square = graph.reduce(OpCode::Sum, graph.mul(rows, rows), -1, true);
  return graph.mul(rows, graph.apply(OpCode::Rsqrt, {graph.add(square, graph.scalar(kSmallestSquare))}));
}

}  // namespace textlite::exporter

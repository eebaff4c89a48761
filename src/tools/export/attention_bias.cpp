#include "tools/export/attention_bias.h"

#include <algorithm>
#include <cmath>

namespace textlite::exporter {
namespace {

constexpr int32_t kDistanceBuckets = 32;

/// int32 [T, T]: i - j.
TensorId distances(const Blocks& blocks, const Tokens& tokens) {
  GraphBuilder& graph = blocks.graph;
  return graph.sub(graph.reshape(tokens.positions, {-1, 1}), graph.reshape(tokens.positions, {1, -1}));
}

/// `value` where an int32 is 1, and 0 where it is 0.
TensorId value_where(const Blocks& blocks, TensorId flags, float value) {
  return blocks.graph.mul(blocks.graph.cast(flags, DType::Float32), blocks.graph.scalar(value));
}

/// 1 where positions, or blocks, are more than `reach` apart. Both are [T], and the result is [1, 1, T, T].
TensorId farther_than(const Blocks& blocks, TensorId places, int32_t reach) {
  GraphBuilder& graph = blocks.graph;
  const TensorId query = graph.reshape(places, {1, 1, -1, 1});
  const TensorId key = graph.reshape(places, {1, 1, 1, -1});
  const TensorId gap = graph.apply(OpCode::Maximum, {graph.sub(query, key), graph.sub(key, query)});
  return blocks.where_integer(gap, OpCode::Greater, reach);
}

// The two bucket formulas use float, as PyTorch does, because a rounding decides the bucket at each edge.

/// Half the buckets serve each direction. Half of those are exact, and half grow with the logarithm to 128.
int32_t shared_bias_bucket(int32_t distance) {
  constexpr int32_t kEachWay = kDistanceBuckets / 2;
  constexpr int32_t kExact = kEachWay / 2;
  const int32_t gap = std::abs(distance);
  const int32_t direction = distance < 0 ? kEachWay : 0;
  if (gap < kExact) return direction + gap;
  const float share = std::log(static_cast<float>(gap) / kExact) / std::log(128.0F / kExact);
  return direction + std::min(kEachWay - 1, kExact + static_cast<int32_t>(share * (kEachWay - kExact)));
}

int32_t disentangled_row(int32_t distance, const DisentangledSpec& spec) {
  const auto exact = static_cast<float>(std::max(1, spec.span / 2));
  const auto farthest = static_cast<float>(spec.farthest - 1);
  auto gap = static_cast<float>(std::abs(distance));
  if (farthest > exact && gap > exact) {
    gap = exact + std::ceil(std::log(gap / exact) / std::log(farthest / exact) * (exact - 1));
  }
  const auto bucket = static_cast<int32_t>(std::min(gap, static_cast<float>(spec.span)));
  return std::min(spec.span + (distance < 0 ? -bucket : bucket), 2 * spec.span - 1);
}

/// A constant with `bucket_of` each distance from -`limit` to `limit` - 1.
template <typename Function>
TensorId bucket_table(GraphBuilder& graph, int32_t limit, Function bucket_of) {
  std::vector<int32_t> buckets = consecutive(-limit, 2 * limit);
  std::ranges::transform(buckets, buckets.begin(), bucket_of);
  return graph.integers(buckets);
}

}  // namespace

TensorId padding_bias(const Blocks& blocks, const Tokens& tokens) {
  GraphBuilder& graph = blocks.graph;
  const GraphBuilder::Scope scope(graph, "padding_bias");
  const TensorId real = graph.reshape(graph.cast(tokens.real, DType::Float32), {tokens.batch, 1, 1, -1});
  return graph.mul(graph.sub(graph.scalar(1), real), graph.scalar(kMaskedScore));
}

TensorId window_bias(const Blocks& blocks, const Tokens& tokens, int32_t window) {
  const GraphBuilder::Scope scope(blocks.graph, "window_bias");
  return value_where(blocks, farther_than(blocks, tokens.positions, window), kMaskedScore);
}

TensorId distance_bias(const Blocks& blocks, const Tokens& tokens, const AttentionSpec& attention) {
  GraphBuilder& graph = blocks.graph;
  const GraphBuilder::Scope scope(graph, "distance_bias");
  const TensorId stored = blocks.weight(attention.distance_bias + ".weight", {kAnySize, attention.heads});
  const TensorId by_bucket = graph.reshape(graph.transpose(stored, {1, 0}), {1, attention.heads, -1});
  const TensorId buckets = bucket_table(graph, tokens.max_length, shared_bias_bucket);
  const TensorId by_distance = graph.apply(OpCode::Gather, {by_bucket, buckets}, {.axis = 2});
  const TensorId picks = graph.add(distances(blocks, tokens), graph.integer(tokens.max_length));
  return graph.apply(OpCode::Gather, {by_distance, picks}, {.axis = 2});
}

std::vector<TensorId> block_sparse_biases(const Blocks& blocks, const Tokens& tokens,
                                          const BlockSparsitySpec& spec) {
  GraphBuilder& graph = blocks.graph;
  const GraphBuilder::Scope scope(graph, "sparse_bias");
  const auto block_of = [&](TensorId position) {
    return graph.apply(OpCode::FloorDiv, {position, graph.integer(spec.block_size)});
  };
  // The last block is that of the last real token, so that padding changes nothing.
  const TensorId length =
      graph.reshape(graph.reduce(OpCode::Sum, tokens.real, 1, true), {tokens.batch, 1, 1, 1});
  const TensorId last_block = block_of(graph.sub(length, graph.integer(1)));
  const auto is_inner = [&](TensorId block) {
    return graph.mul(blocks.where_integer(block, OpCode::Greater, 0),
                     blocks.where(block, OpCode::Less, last_block));
  };

  const TensorId block = block_of(tokens.positions);
  const TensorId key_block = graph.reshape(block, {1, 1, 1, -1});
  const TensorId is_long =
      blocks.where_integer(length, OpCode::Greater, static_cast<int32_t>(spec.longest_dense));
  const TensorId sparse_query = graph.mul(is_inner(graph.reshape(block, {1, 1, -1, 1})), is_long);
  const TensorId hidden =
      graph.mul(graph.mul(sparse_query, is_inner(key_block)), farther_than(blocks, block, 1));
  // Seeing a key n times multiplies its weight by n, as adding log n to its score does.
  const TensorId repeated = graph.mul(sparse_query, blocks.where_integer(key_block, OpCode::Equal, 0));
  return {value_where(blocks, repeated, std::log1p(static_cast<float>(spec.first_block_repeats))),
          value_where(blocks, hidden, kMaskedScore)};
}

DisentangledBiases::DisentangledBiases(const Blocks& blocks, const Tokens& tokens, const EncoderSpec& spec,
                                       const DisentangledSpec& relative)
    : attention_(spec.attention), relative_(relative) {
  GraphBuilder& graph = blocks.graph;
  const GraphBuilder::Scope scope(graph, "relative_positions");
  table_ = blocks.weight(relative.table + ".weight", {2 * relative.span, spec.width});
  if (!relative.table_norm.empty()) table_ = blocks.normalize(table_, relative.table_norm, spec.norm);

  const TensorId length =
      graph.add(graph.reduce(OpCode::ReduceMax, tokens.positions, 0, true), graph.integer(1));
  const TensorId each_distance =
      graph.concatenate({graph.sub(tokens.positions, length), tokens.positions}, 0);
  const TensorId rows = bucket_table(graph, tokens.max_length,
                                     [&](int32_t distance) { return disentangled_row(distance, relative); });
  table_rows_ =
      graph.apply(OpCode::Gather, {rows, graph.add(each_distance, graph.integer(tokens.max_length))});

  const TensorId column = graph.add(distances(blocks, tokens), length);
  const TensorId row_start = graph.mul(tokens.positions, graph.add(length, length));
  query_picks_ = graph.add(column, graph.reshape(row_start, {-1, 1}));
  key_picks_ = graph.add(column, graph.reshape(row_start, {1, -1}));
}

TensorId DisentangledBiases::term(const Blocks& layer, TensorId contents, Linear projection, TensorId picks,
                                  float scale) const {
  GraphBuilder& graph = layer.graph;
  const auto by_head = [&](TensorId value) {
    const int32_t batch = graph.shape(value)[0];
    return graph.transpose(graph.reshape(value, {batch, -1, attention_.heads, attention_.head_size}),
                           {0, 2, 1, 3});
  };
  const TensorId projected = graph.mul(layer.apply(table_, projection), graph.scalar(scale));
  const TensorId positions = by_head(layer.look_up(projected, table_rows_, 1));
  const TensorId products =
      graph.apply(OpCode::BatchMatmul, {by_head(contents), positions}, {.transpose_right = true});
  const TensorId flat = graph.reshape(products, {graph.shape(contents)[0], attention_.heads, -1});
  return graph.apply(OpCode::Gather, {flat, picks}, {.axis = 2});
}

std::vector<TensorId> DisentangledBiases::build(const Blocks& layer, TensorId queries, TensorId keys,
                                                float scale) const {
  const int32_t inputs = layer.width_of(table_);
  const int32_t outputs = layer.width_of(queries);
  std::vector<TensorId> biases;
  if (!relative_.position_keys.empty()) {
    const GraphBuilder::Scope scope(layer.graph, "content_to_position");
    const Linear projection =
        layer.linear(relative_.position_keys, inputs, outputs, relative_.position_keys_bias);
    biases.push_back(term(layer, queries, projection, query_picks_, scale));
  }
  if (!relative_.position_queries.empty()) {
    const GraphBuilder::Scope scope(layer.graph, "position_to_content");
    const Linear projection = layer.linear(relative_.position_queries, inputs, outputs, true);
    biases.push_back(term(layer, keys, projection, key_picks_, scale));
  }
  return biases;
}

}  // namespace textlite::exporter

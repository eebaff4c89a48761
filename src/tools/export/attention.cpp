#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>

#include "device/base/error.h"
#include "tools/export/encoder.h"

namespace textlite::exporter {
namespace {

/// The value of a score that softmax must ignore.
constexpr float kMaskedScore = -10000;
constexpr int32_t kDistanceBuckets = 32;

// Masks and position biases are added to the scores [B, heads, T, T] before the softmax. Below, i is the
// query's position and j the key's.

/// int32 [T, T]: i - j.
TensorId distances(GraphBuilder& graph, TensorId positions) {
  return graph.sub(graph.reshape(positions, {-1, 1}), graph.reshape(positions, {1, -1}));
}

/// `value` where an int32 is 1, and 0 where it is 0.
TensorId value_where(TextBuilder& graph, TensorId flags, float value) {
  return graph.mul(graph.cast(flags, DType::Float32), graph.scalar(value));
}

/// 1 where positions, or blocks, are more than `reach` apart. Both are [T], and the result is [1, 1, T, T].
TensorId farther_than(TextBuilder& graph, TensorId places, int32_t reach) {
  const TensorId query = graph.reshape(places, {1, 1, -1, 1});
  const TensorId key = graph.reshape(places, {1, 1, 1, -1});
  const TensorId gap = graph.apply(OpCode::Maximum, {graph.sub(query, key), graph.sub(key, query)});
  return graph.where_integer(gap, OpCode::Greater, reach);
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

/// [B, 1, 1, T]: hides padding.
TensorId padding_bias(TextBuilder& graph) {
  const GraphBuilder::Scope scope(graph, "padding_bias");
  const TensorId real =
      graph.reshape(graph.cast(graph.tokens.real, DType::Float32), {graph.tokens.batch, 1, 1, -1});
  return graph.mul(graph.sub(graph.scalar(1), real), graph.scalar(kMaskedScore));
}

/// [1, 1, T, T]: hides keys that are more than `window` away.
TensorId window_bias(TextBuilder& graph, int32_t window) {
  const GraphBuilder::Scope scope(graph, "window_bias");
  return value_where(graph, farther_than(graph, graph.tokens.positions, window), kMaskedScore);
}

/// [1, 1, T, T]: hides keys that come after the query.
TensorId causal_bias(TextBuilder& graph) {
  const GraphBuilder::Scope scope(graph, "causal_bias");
  const TensorId query = graph.reshape(graph.tokens.positions, {1, 1, -1, 1});
  const TensorId ahead = graph.sub(graph.reshape(graph.tokens.positions, {1, 1, 1, -1}), query);
  return value_where(graph, graph.where_integer(ahead, OpCode::Greater, 0), kMaskedScore);
}

/// [1, heads, T, T]: a learned bias for each head and each bucket of distances.
TensorId distance_bias(TextBuilder& graph, const AttentionSpec& attention) {
  const GraphBuilder::Scope scope(graph, "distance_bias");
  const Tokens& tokens = graph.tokens;
  const TensorId stored = graph.weight(attention.distance_bias + ".weight", {kAnySize, attention.heads});
  const TensorId by_bucket = graph.reshape(graph.transpose(stored, {1, 0}), {1, attention.heads, -1});
  const TensorId buckets = bucket_table(graph, tokens.max_length, shared_bias_bucket);
  const TensorId by_distance = graph.apply(OpCode::Gather, {by_bucket, buckets}, {.axis = 2});
  const TensorId picks = graph.add(distances(graph, tokens.positions), graph.integer(tokens.max_length));
  return graph.apply(OpCode::Gather, {by_distance, picks}, {.axis = 2});
}

/// Two of [B, 1, T, T], with which full attention gives block-sparse attention's result.
std::vector<TensorId> block_sparse_biases(TextBuilder& graph, const BlockSparsitySpec& spec) {
  const GraphBuilder::Scope scope(graph, "sparse_bias");
  const auto block_of = [&](TensorId position) {
    return graph.apply(OpCode::FloorDiv, {position, graph.integer(spec.block_size)});
  };
  // The last block is that of the last real token, so that padding changes nothing.
  const TensorId length =
      graph.reshape(graph.reduce(OpCode::Sum, graph.tokens.real, 1, true), {graph.tokens.batch, 1, 1, 1});
  const TensorId last_block = block_of(graph.sub(length, graph.integer(1)));
  const auto is_inner = [&](TensorId block) {
    return graph.mul(graph.where_integer(block, OpCode::Greater, 0),
                     graph.where(block, OpCode::Less, last_block));
  };

  const TensorId block = block_of(graph.tokens.positions);
  const TensorId key_block = graph.reshape(block, {1, 1, 1, -1});
  const TensorId is_long =
      graph.where_integer(length, OpCode::Greater, static_cast<int32_t>(spec.longest_dense));
  const TensorId sparse_query = graph.mul(is_inner(graph.reshape(block, {1, 1, -1, 1})), is_long);
  const TensorId hidden =
      graph.mul(graph.mul(sparse_query, is_inner(key_block)), farther_than(graph, block, 1));
  // Seeing a key n times multiplies its weight by n, as adding log n to its score does.
  const TensorId repeated = graph.mul(sparse_query, graph.where_integer(key_block, OpCode::Equal, 0));
  return {value_where(graph, repeated, std::log1p(static_cast<float>(spec.first_block_repeats))),
          value_where(graph, hidden, kMaskedScore)};
}

/// The scores between contents and relative positions. Each layer multiplies its queries, or keys, by a
/// vector for each of the 2T distances from -T to T - 1, and then picks for each pair (i, j) the product
/// at i - j.
class DisentangledBiases {
 public:
  DisentangledBiases(TextBuilder& graph, const DisentangledSpec& spec) : spec_(spec) {
    const GraphBuilder::Scope scope(graph, "relative_positions");
    const TensorId positions = graph.tokens.positions;
    const int32_t limit = graph.tokens.max_length;
    table_ = graph.weight(spec.table + ".weight", {2 * spec.span, graph.encoder.width});
    if (!spec.table_norm.empty()) table_ = graph.normalize(table_, spec.table_norm, graph.encoder.norm);

    const TensorId length = graph.add(graph.reduce(OpCode::ReduceMax, positions, 0, true), graph.integer(1));
    const TensorId each_distance = graph.concatenate({graph.sub(positions, length), positions}, 0);
    const TensorId rows =
        bucket_table(graph, limit, [&](int32_t gap) { return disentangled_row(gap, spec); });
    table_rows_ = graph.apply(OpCode::Gather, {rows, graph.add(each_distance, graph.integer(limit))});

    const TensorId column = graph.add(distances(graph, positions), length);
    const TensorId row_start = graph.mul(positions, graph.add(length, length));
    query_picks_ = graph.add(column, graph.reshape(row_start, {-1, 1}));
    key_picks_ = graph.add(column, graph.reshape(row_start, {1, -1}));
  }

  /// Up to two of [B, heads, T, T], times `scale`. Queries and keys are [B, T, heads * head size].
  std::vector<TensorId> build(TextBuilder& graph, TensorId queries, TensorId keys, float scale) const {
    const AttentionSpec& attention = graph.encoder.attention;
    const auto by_head = [&](TensorId value) {
      value = graph.reshape(value, {graph.shape(value)[0], -1, attention.heads, attention.head_size});
      return graph.transpose(value, {0, 2, 1, 3});
    };
    std::vector<TensorId> biases;
    const auto add_term = [&](const char* name, TensorId contents, const std::string& layer, bool bias,
                              TensorId picks) {
      if (layer.empty()) return;
      const GraphBuilder::Scope scope(graph, name);
      const TensorId projected = graph.dense(table_, layer, graph.width_of(queries), bias);
      const TensorId scaled = graph.mul(projected, graph.scalar(scale));
      const TensorId positions = by_head(graph.look_up(scaled, table_rows_, 1));
      const TensorId products =
          graph.apply(OpCode::BatchMatmul, {by_head(contents), positions}, {.transpose_right = true});
      const TensorId flat = graph.reshape(products, {graph.tokens.batch, attention.heads, -1});
      biases.push_back(graph.apply(OpCode::Gather, {flat, picks}, {.axis = 2}));
    };
    add_term("content_to_position", queries, spec_.position_keys, spec_.position_keys_bias, query_picks_);
    add_term("position_to_content", keys, spec_.position_queries, true, key_picks_);
    return biases;
  }

 private:
  const DisentangledSpec& spec_;
  TensorId table_;
  TensorId table_rows_;   // [2T]: the table's row for each distance
  TensorId query_picks_;  // [T, T]: where pair (i, j) lies among a head's T * 2T products with queries
  TensorId key_picks_;    // the same for keys
};

/// A depthwise convolution, then a dense layer.
TensorId separable_convolution(TextBuilder& graph, const std::string& name, int32_t size, TensorId input,
                               int32_t outputs) {
  const int32_t batch = graph.shape(input)[0];
  const int32_t width = graph.width_of(input);
  const TensorId stored = graph.weight(name + ".depthwise.weight", {width, 1, size});
  const TensorId filter = graph.reshape(graph.transpose(stored, {1, 2, 0}), {1, size, 1, width});
  const TensorId no_bias = graph.floats("zeros", {width}, std::vector<float>(width));
  const TensorId column = graph.reshape(input, {batch, -1, 1, width});
  const TensorId filtered =
      graph.apply(OpCode::DepthwiseConv2d, {column, filter, no_bias}, {.padding = Padding::Same});

  const Linear pointwise{
      graph.reshape(graph.weight(name + ".pointwise.weight", {outputs, width, 1}), {outputs, width}),
      graph.reshape(graph.weight(name + ".bias", {outputs, 1}), {outputs})};
  return graph.dense(graph.reshape(filtered, {batch, -1, width}), pointwise);
}

/// Each token mixes its neighbours' values, with weights that come from its query and its surroundings.
/// Padding is read as zeros, as is what lies past the end of a text.
TensorId span_convolution(TextBuilder& graph, const SpanConvolutionSpec& spec, TensorId input,
                          TensorId queries, int32_t heads) {
  const GraphBuilder::Scope scope(graph, "span_convolution");
  const int32_t batch = graph.tokens.batch;
  const int32_t width = graph.width_of(queries);
  const TensorId real = graph.per_token_factor(graph.tokens.real);

  const TensorId keys = separable_convolution(graph, spec.keys, spec.size, graph.mul(input, real), width);
  const TensorId tap_scores = graph.dense(graph.mul(keys, queries), spec.taps, heads * spec.size);
  const TensorId taps =
      graph.apply(OpCode::Softmax, {graph.reshape(tap_scores, {batch, -1, heads, spec.size})});

  const TensorId values = graph.mul(graph.dense(input, spec.values, width), real);
  const std::vector<TensorId> around =
      graph.neighbours(graph.reshape(values, {batch, -1, heads, width / heads}), spec.size);
  TensorId sum = kNoTensor;
  for (int32_t tap = 0; tap < spec.size; ++tap) {
    const TensorId weighted = graph.mul(around[tap], graph.slice(taps, -1, tap, tap + 1));
    sum = tap == 0 ? weighted : graph.add(sum, weighted);
  }
  return graph.reshape(sum, {batch, -1, width});
}

/// Both are [1, T, 1, head size]. The first half of the sines is negated.
struct RopeTables {
  TensorId cosines;
  TensorId sines;
};

float rope_frequency(const RopeFrequencies& rope, int32_t pair, int32_t pairs) {
  const float plain = 1 / std::pow(rope.theta, static_cast<float>(pair) / static_cast<float>(pairs));
  const float wavelength = 2 * std::numbers::pi_v<float> / plain;
  if (wavelength > rope.long_wavelength) return plain / rope.factor;
  if (wavelength < rope.short_wavelength) return plain;
  const float share =
      (rope.long_wavelength / wavelength - 1) / (rope.long_wavelength / rope.short_wavelength - 1);
  return (1 - share) * plain / rope.factor + share * plain;
}

RopeTables make_rope_tables(TextBuilder& graph, const AttentionSpec& spec, RopeFrequencies rope) {
  if (spec.head_size % 2 != 0) {
    fail(ErrorCode::Unsupported, "RoPE needs an even head size, and the config gives {}", spec.head_size);
  }
  const GraphBuilder::Scope scope(graph, "rotation");
  const int32_t half = spec.head_size / 2;
  TensorId sines = kNoTensor;
  TensorId cosines = kNoTensor;
  if (const std::string table = spec.rope.table + ".weight"; graph.weights->find(table) != nullptr) {
    const TensorId rows =
        graph.look_up(graph.weight(table, {kAnySize, spec.head_size}), graph.tokens.positions, 1);
    const TensorId both = graph.reshape(rows, {1, -1, 1, spec.head_size});
    sines = graph.slice(both, -1, 0, half);
    cosines = graph.slice(both, -1, half, spec.head_size);
  } else {
    std::vector<float> frequencies(half);
    for (int32_t pair = 0; pair < half; ++pair) frequencies[pair] = rope_frequency(rope, pair, half);
    const TensorId positions =
        graph.reshape(graph.cast(graph.tokens.positions, DType::Float32), {1, -1, 1, 1});
    const TensorId angles = graph.mul(positions, graph.floats("frequencies", {half}, std::move(frequencies)));
    sines = graph.apply(OpCode::Sin, {angles});
    cosines = graph.apply(OpCode::Cos, {angles});
  }
  return {graph.concatenate({cosines, cosines}, -1),
          graph.concatenate({graph.mul(sines, graph.scalar(-1)), sines}, -1)};
}

/// The order of channels that puts each head's even ones before its odd ones. With weights in this order, a
/// rotation of adjacent pairs becomes one of halves, and no dot product changes.
std::vector<int32_t> pairs_as_halves(const AttentionSpec& spec) {
  std::vector<int32_t> channels;
  for (int32_t head = 0; head < spec.heads; ++head) {
    for (int32_t parity : {0, 1}) {
      for (int32_t channel = parity; channel < spec.head_size; channel += 2) {
        channels.push_back(head * spec.head_size + channel);
      }
    }
  }
  return channels;
}

class AttentionBuilder {
 public:
  explicit AttentionBuilder(TextBuilder& graph)
      : graph_(graph), spec_(graph.encoder.attention), padding_bias_(padding_bias(graph)) {
    const int32_t length = graph.tokens.max_length;
    if (!spec_.distance_bias.empty()) shared_biases_ = {distance_bias(graph, spec_)};
    if (spec_.sparsity && length > spec_.sparsity->longest_dense) {
      shared_biases_ = block_sparse_biases(graph, *spec_.sparsity);
    }
    if (spec_.causal) shared_biases_.push_back(causal_bias(graph));
    if (spec_.disentangled) disentangled_.emplace(graph, *spec_.disentangled);
    for (const LayerSpec& layer : graph.encoder.layers) {
      if (layer.window && *layer.window < length - 1 && !window_biases_.contains(*layer.window)) {
        window_biases_[*layer.window] = window_bias(graph, *layer.window);
      }
      if (layer.rope && !rope_tables_.contains(*layer.rope)) {
        rope_tables_[*layer.rope] = make_rope_tables(graph, spec_, *layer.rope);
      }
    }
  }

  TensorId operator()(const LayerSpec& layer, TensorId query_key_input, TensorId value_input, int32_t width) {
    const TensorId queries = project(layer, kQuery, query_key_input);
    const TensorId keys = project(layer, kKey, query_key_input);
    TensorId mixed = attend(layer, queries, keys, project(layer, kValue, value_input));
    if (const auto& spans = spec_.span_convolution) {
      mixed = graph_.concatenate({mixed, span_convolution(graph_, *spans, value_input, queries, spec_.heads)},
                                 -1);
    }

    const GraphBuilder::Scope scope(graph_, "output");
    Linear output = graph_.linear(spec_.output, graph_.width_of(mixed), width, spec_.output_bias);
    if (spec_.rope.adjacent_pairs && is_rotated(layer, kValue)) {
      const TensorId order = graph_.integers(pairs_as_halves(spec_));
      output.weights = graph_.apply(OpCode::Gather, {output.weights, order}, {.axis = 1});
    }
    return graph_.dense(mixed, output);
  }

 private:
  enum Projection { kQuery, kKey, kValue };

  bool is_rotated(const LayerSpec& layer, Projection projection) const {
    return layer.rope && (projection != kValue || spec_.rope.rotates_values);
  }

  int32_t heads_of(Projection projection) const {
    return projection == kQuery ? spec_.heads : spec_.heads / spec_.group;
  }

  TensorId project(const LayerSpec& layer, Projection projection, TensorId input) const {
    const GraphBuilder::Scope scope(graph_, std::array{"query", "key", "value"}[projection]);
    const int32_t width = heads_of(projection) * spec_.head_size;
    Linear linear;
    if (spec_.layout == QkvLayout::Separate) {
      linear = graph_.linear(spec_.qkv[projection], graph_.width_of(input), width, spec_.qkv_bias);
    } else {
      const Linear all_three = graph_.linear(spec_.qkv[0], graph_.width_of(input), 3 * width, spec_.qkv_bias);
      // The rows come in runs of query, key, value: one run of each for the layer, or for each head.
      const int32_t run = spec_.layout == QkvLayout::Stacked ? width : spec_.head_size;
      std::vector<int32_t> rows(width);
      for (int32_t row = 0; row < width; ++row) rows[row] = (row / run * 3 + projection) * run + row % run;
      linear = graph_.select_outputs(all_three, rows);
    }
    const std::string& own_bias = spec_.qkv_bias_names[projection];
    if (!own_bias.empty()) linear.bias = graph_.weight(own_bias, {width});
    if (spec_.rope.adjacent_pairs && is_rotated(layer, projection))
      linear = graph_.select_outputs(linear, pairs_as_halves(spec_));
    return graph_.dense(input, linear);
  }

  /// From [B, T, heads * head size] to [B, heads, T, head size].
  TensorId split_heads(const LayerSpec& layer, Projection projection, TensorId value) const {
    value = graph_.reshape(value, {graph_.tokens.batch, -1, heads_of(projection), spec_.head_size});
    if (projection != kValue && !spec_.head_norms[projection].empty())
      value = graph_.normalize(value, spec_.head_norms[projection], graph_.encoder.norm);
    if (is_rotated(layer, projection)) {
      const RopeTables& rope = rope_tables_.at(*layer.rope);
      const int32_t half = spec_.head_size / 2;
      const TensorId swapped =
          graph_.concatenate({graph_.slice(value, -1, half, 2 * half), graph_.slice(value, -1, 0, half)}, -1);
      const TensorId straight = graph_.mul(value, rope.cosines);
      value = graph_.add(straight, graph_.mul(swapped, rope.sines));
    }
    if (heads_of(projection) < spec_.heads) {
      value = graph_.reshape(graph_.concatenate(std::vector(spec_.group, value), -1),
                             {graph_.tokens.batch, -1, spec_.heads, spec_.head_size});
    }
    return graph_.transpose(value, {0, 2, 1, 3});
  }

  TensorId attend(const LayerSpec& layer, TensorId queries, TensorId keys, TensorId values) const {
    const float scale =
        1 / std::sqrt(spec_.score_divisor.value_or(static_cast<float>(spec_.head_size * spec_.score_terms)));
    std::vector<TensorId> biases =
        disentangled_ ? disentangled_->build(graph_, queries, keys, scale) : shared_biases_;
    if (layer.window && window_biases_.contains(*layer.window))
      biases.push_back(window_biases_.at(*layer.window));
    biases.push_back(padding_bias_);

    queries = split_heads(layer, kQuery, queries);
    keys = split_heads(layer, kKey, keys);
    values = split_heads(layer, kValue, values);
    TensorId scores = graph_.apply(OpCode::BatchMatmul, {queries, keys}, {.transpose_right = true});
    scores = graph_.mul(scores, graph_.scalar(scale));
    for (TensorId bias : biases) scores = graph_.add(scores, bias);
    const TensorId mixed =
        graph_.apply(OpCode::BatchMatmul, {graph_.apply(OpCode::Softmax, {scores}), values});
    return graph_.reshape(graph_.transpose(mixed, {0, 2, 1, 3}),
                          {graph_.tokens.batch, -1, spec_.heads * spec_.head_size});
  }

  TextBuilder& graph_;
  const AttentionSpec& spec_;
  TensorId padding_bias_;
  std::vector<TensorId> shared_biases_;
  std::map<int32_t, TensorId> window_biases_;
  std::map<RopeFrequencies, RopeTables> rope_tables_;
  std::optional<DisentangledBiases> disentangled_;
};

}  // namespace

Attention make_attention(TextBuilder& graph) { return AttentionBuilder(graph); }

}  // namespace textlite::exporter

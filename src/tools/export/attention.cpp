#include "tools/export/attention.h"

#include <cmath>

#include "device/base/error.h"
#include "tools/export/convolutions.h"

namespace textlite::exporter {

AttentionBuilder::AttentionBuilder(const Blocks& blocks, const EncoderSpec& spec, const Tokens& tokens)
    : spec_(spec.attention), tokens_(tokens), padding_bias_(padding_bias(blocks, tokens)) {
  if (!spec_.distance_bias.empty()) shared_biases_ = {distance_bias(blocks, tokens, spec_)};
  if (spec_.sparsity && tokens.max_length > spec_.sparsity->longest_dense) {
    shared_biases_ = block_sparse_biases(blocks, tokens, *spec_.sparsity);
  }
  if (spec_.disentangled) disentangled_.emplace(blocks, tokens, spec, *spec_.disentangled);
  for (const LayerSpec& layer : spec.layers) {
    if (layer.window && *layer.window < tokens.max_length - 1 && !window_biases_.contains(*layer.window)) {
      window_biases_[*layer.window] = window_bias(blocks, tokens, *layer.window);
    }
    if (layer.rope && !rope_tables_.contains(*layer.rope)) {
      rope_tables_[*layer.rope] = make_rope_tables(blocks, *layer.rope);
    }
  }
}

AttentionBuilder::RopeTables AttentionBuilder::make_rope_tables(const Blocks& blocks,
                                                                RopeFrequencies rope) const {
  if (spec_.head_size % 2 != 0) {
    fail(ErrorCode::Unsupported, "RoPE needs an even head size, and the config gives {}", spec_.head_size);
  }
  GraphBuilder& graph = blocks.graph;
  const GraphBuilder::Scope scope(graph, "rotation");
  const int32_t half = spec_.head_size / 2;
  TensorId sines = kNoTensor;
  TensorId cosines = kNoTensor;
  if (const std::string table = spec_.rope.table + ".weight"; blocks.has(table)) {
    const TensorId rows =
        blocks.look_up(blocks.weight(table, {kAnySize, spec_.head_size}), tokens_.positions, 1);
    const TensorId both = graph.reshape(rows, {1, -1, 1, spec_.head_size});
    sines = graph.slice(both, -1, 0, half);
    cosines = graph.slice(both, -1, half, spec_.head_size);
  } else {
    std::vector<float> frequencies(half);
    for (int32_t pair = 0; pair < half; ++pair) {
      frequencies[pair] =
          1 / std::pow(rope.theta, static_cast<float>(pair) / static_cast<float>(half)) / rope.factor;
    }
    const TensorId positions = graph.reshape(graph.cast(tokens_.positions, DType::Float32), {1, -1, 1, 1});
    const TensorId angles = graph.mul(positions, graph.floats("frequencies", {half}, std::move(frequencies)));
    sines = graph.apply(OpCode::Sin, {angles});
    cosines = graph.apply(OpCode::Cos, {angles});
  }
  return {graph.concatenate({cosines, cosines}, -1),
          graph.concatenate({graph.mul(sines, graph.scalar(-1)), sines}, -1)};
}

bool AttentionBuilder::is_rotated(const LayerSpec& layer, Projection projection) const {
  return layer.rope && (projection != kValue || spec_.rope.rotates_values);
}

/// The order of channels that puts each head's even ones before its odd ones. With weights in this order, a
/// rotation of adjacent pairs becomes one of halves, and no dot product changes.
std::vector<int32_t> AttentionBuilder::pairs_as_halves() const {
  std::vector<int32_t> channels;
  for (int32_t head = 0; head < spec_.heads; ++head) {
    for (int32_t parity : {0, 1}) {
      for (int32_t channel = parity; channel < spec_.head_size; channel += 2) {
        channels.push_back(head * spec_.head_size + channel);
      }
    }
  }
  return channels;
}

TensorId AttentionBuilder::project(const Blocks& blocks, const LayerSpec& layer, Projection projection,
                                   TensorId input) const {
  const GraphBuilder::Scope scope(blocks.graph, std::array{"query", "key", "value"}[projection]);
  const int32_t width = spec_.heads * spec_.head_size;
  Linear linear;
  if (spec_.layout == QkvLayout::Separate) {
    const std::string name = std::array{spec_.query, spec_.key, spec_.value}[projection];
    linear = blocks.linear(name, blocks.width_of(input), width, spec_.qkv_bias);
  } else {
    const Linear all_three = blocks.linear(spec_.query, blocks.width_of(input), 3 * width, spec_.qkv_bias);
    // The rows come in runs of query, key, value: one run of each for the layer, or for each head.
    const int32_t run = spec_.layout == QkvLayout::Stacked ? width : spec_.head_size;
    std::vector<int32_t> rows(width);
    for (int32_t row = 0; row < width; ++row) rows[row] = (row / run * 3 + projection) * run + row % run;
    linear = blocks.select_outputs(all_three, rows);
  }
  const std::string own_bias = std::array{spec_.query_bias, std::string(), spec_.value_bias}[projection];
  if (!own_bias.empty()) linear.bias = blocks.weight(own_bias, {width});
  if (spec_.rope.adjacent_pairs && is_rotated(layer, projection))
    linear = blocks.select_outputs(linear, pairs_as_halves());
  return blocks.apply(input, linear);
}

/// From [B, T, heads * head size] to [B, heads, T, head size].
TensorId AttentionBuilder::split_heads(const Blocks& blocks, const LayerSpec& layer, Projection projection,
                                       TensorId value) const {
  GraphBuilder& graph = blocks.graph;
  value = graph.reshape(value, {tokens_.batch, -1, spec_.heads, spec_.head_size});
  if (is_rotated(layer, projection)) {
    const RopeTables& rope = rope_tables_.at(*layer.rope);
    const int32_t half = spec_.head_size / 2;
    const TensorId swapped =
        graph.concatenate({graph.slice(value, -1, half, 2 * half), graph.slice(value, -1, 0, half)}, -1);
    const TensorId straight = graph.mul(value, rope.cosines);
    value = graph.add(straight, graph.mul(swapped, rope.sines));
  }
  return graph.transpose(value, {0, 2, 1, 3});
}

TensorId AttentionBuilder::attend(const Blocks& blocks, const LayerSpec& layer, TensorId queries,
                                  TensorId keys, TensorId values) const {
  GraphBuilder& graph = blocks.graph;
  const float scale = 1 / std::sqrt(static_cast<float>(spec_.head_size * spec_.score_terms));
  std::vector<TensorId> biases =
      disentangled_ ? disentangled_->build(blocks, queries, keys, scale) : shared_biases_;
  if (layer.window && window_biases_.contains(*layer.window))
    biases.push_back(window_biases_.at(*layer.window));
  biases.push_back(padding_bias_);

  queries = split_heads(blocks, layer, kQuery, queries);
  keys = split_heads(blocks, layer, kKey, keys);
  values = split_heads(blocks, layer, kValue, values);
  TensorId scores = graph.apply(OpCode::BatchMatmul, {queries, keys}, {.transpose_right = true});
  scores = graph.mul(scores, graph.scalar(scale));
  for (TensorId bias : biases) scores = graph.add(scores, bias);
  const TensorId mixed = graph.apply(OpCode::BatchMatmul, {graph.apply(OpCode::Softmax, {scores}), values});
  return graph.reshape(graph.transpose(mixed, {0, 2, 1, 3}),
                       {tokens_.batch, -1, spec_.heads * spec_.head_size});
}

TensorId AttentionBuilder::build(const Blocks& blocks, const LayerSpec& layer, TensorId query_key_input,
                                 TensorId value_input, int32_t width) const {
  GraphBuilder& graph = blocks.graph;
  const TensorId queries = project(blocks, layer, kQuery, query_key_input);
  const TensorId keys = project(blocks, layer, kKey, query_key_input);
  TensorId mixed = attend(blocks, layer, queries, keys, project(blocks, layer, kValue, value_input));
  if (spec_.span_convolution) {
    const TensorId spans =
        span_convolution(blocks, *spec_.span_convolution, tokens_, value_input, queries, spec_.heads);
    mixed = graph.concatenate({mixed, spans}, -1);
  }

  const GraphBuilder::Scope scope(graph, "output");
  Linear output = blocks.linear(spec_.output, blocks.width_of(mixed), width, spec_.output_bias);
  if (spec_.rope.adjacent_pairs && is_rotated(layer, kValue)) {
    output.weights =
        graph.apply(OpCode::Gather, {output.weights, graph.integers(pairs_as_halves())}, {.axis = 1});
  }
  return blocks.apply(mixed, output);
}

}  // namespace textlite::exporter

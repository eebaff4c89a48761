#include "tools/export/convolutions.h"

#include "device/base/error.h"

namespace textlite::exporter {
namespace {

/// A depthwise convolution, then a dense layer.
TensorId separable_convolution(const Blocks& blocks, const std::string& name, int32_t size, TensorId input,
                               int32_t outputs) {
  GraphBuilder& graph = blocks.graph;
  const int32_t batch = graph.shape(input)[0];
  const int32_t width = blocks.width_of(input);
  const TensorId stored = blocks.weight(name + ".depthwise.weight", {width, 1, size});
  const TensorId filter = graph.reshape(graph.transpose(stored, {1, 2, 0}), {1, size, 1, width});
  const TensorId no_bias = graph.floats("zeros", {width}, std::vector<float>(width));
  const TensorId column = graph.reshape(input, {batch, -1, 1, width});
  const TensorId filtered =
      graph.apply(OpCode::DepthwiseConv2d, {column, filter, no_bias}, {.padding = Padding::Same});

  const Linear pointwise{
      graph.reshape(blocks.weight(name + ".pointwise.weight", {outputs, width, 1}), {outputs, width}),
      graph.reshape(blocks.weight(name + ".bias", {outputs, 1}), {outputs})};
  return blocks.apply(graph.reshape(filtered, {batch, -1, width}), pointwise);
}

}  // namespace

int32_t group_width(int32_t width, int32_t groups) {
  if (width % groups != 0) {
    fail(ErrorCode::Damaged, "config.json asks for {} groups, which do not divide {} channels", groups,
         width);
  }
  return width / groups;
}

TensorId span_convolution(const Blocks& blocks, const SpanConvolutionSpec& spec, const Tokens& tokens,
                          TensorId input, TensorId queries, int32_t heads) {
  GraphBuilder& graph = blocks.graph;
  const GraphBuilder::Scope scope(graph, "span_convolution");
  const int32_t width = blocks.width_of(queries);
  const TensorId real = per_token_factor(blocks, tokens.real);

  const TensorId keys = separable_convolution(blocks, spec.keys, spec.size, graph.mul(input, real), width);
  const TensorId tap_scores = blocks.dense(graph.mul(keys, queries), spec.taps, heads * spec.size);
  const TensorId taps =
      graph.apply(OpCode::Softmax, {graph.reshape(tap_scores, {tokens.batch, -1, heads, spec.size})});

  const TensorId values = graph.mul(blocks.dense(input, spec.values, width), real);
  const std::vector<TensorId> around =
      blocks.neighbours(graph.reshape(values, {tokens.batch, -1, heads, width / heads}), spec.size);
  TensorId sum = kNoTensor;
  for (int32_t tap = 0; tap < spec.size; ++tap) {
    const TensorId weighted = graph.mul(around[tap], graph.slice(taps, -1, tap, tap + 1));
    sum = tap == 0 ? weighted : graph.add(sum, weighted);
  }
  return graph.reshape(sum, {tokens.batch, -1, width});
}

TensorId embedding_convolution(const Blocks& blocks, const EmbeddingConvolutionSpec& spec,
                               const Tokens& tokens, TensorId embeddings) {
  GraphBuilder& graph = blocks.graph;
  const int32_t width = blocks.width_of(embeddings);
  const int32_t part = group_width(width, spec.groups);
  // As a dense layer on each token's neighbours, side by side.
  const TensorId stored = blocks.weight(spec.convolution + ".weight", {width, part, spec.size});
  const Linear all_groups{graph.reshape(graph.transpose(stored, {0, 2, 1}), {width, -1}),
                          blocks.weight(spec.convolution + ".bias", {width})};
  const TensorId real_only = graph.mul(embeddings, per_token_factor(blocks, tokens.real));
  std::vector<TensorId> results;
  for (int32_t first = 0; first < width; first += part) {
    const TensorId channels = part == width ? real_only : graph.slice(real_only, -1, first, first + part);
    results.push_back(blocks.apply(graph.concatenate(blocks.neighbours(channels, spec.size), -1),
                                   blocks.select_outputs(all_groups, consecutive(first, part))));
  }
  return blocks.activate(graph.concatenate(results, -1), spec.activation);
}

}  // namespace textlite::exporter

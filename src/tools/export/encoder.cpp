#include "tools/export/encoder.h"

#include "device/base/error.h"
#include "tools/export/attention.h"
#include "tools/export/convolutions.h"

namespace textlite::exporter {
namespace {

TensorId word_vectors(const Blocks& blocks, const EmbeddingSpec& spec, const Tokens& tokens) {
  GraphBuilder& graph = blocks.graph;
  const GraphBuilder::Scope scope(graph, "words");
  TensorId words = blocks.look_up(word_table(blocks, spec), tokens.ids, tokens.batch);
  if (spec.word_scale != 1) words = graph.mul(words, graph.scalar(spec.word_scale));
  if (!spec.trigrams) return words;
  // Padding is zeroed, so that the last token has the same neighbour however its text is padded.
  const std::vector<TensorId> around =
      blocks.neighbours(graph.mul(words, per_token_factor(blocks, tokens.real)), 3);
  return graph.concatenate({around[2], words, around[0]}, -1);
}

TensorId position_vectors(const Blocks& blocks, const EmbeddingSpec& spec, const Tokens& tokens,
                          int32_t width) {
  GraphBuilder& graph = blocks.graph;
  const GraphBuilder::Scope scope(graph, "positions");
  const TensorId table = blocks.weight(spec.positions + ".weight", {spec.position_count, width});
  const int32_t first = spec.positions_skip_token.value_or(-1) + 1;
  const TensorId reachable = blocks.select_rows(table, consecutive(0, first + tokens.max_length));
  if (!spec.positions_skip_token) return blocks.look_up(reachable, tokens.positions, 1);

  const TensorId counted = blocks.where_integer(tokens.ids, OpCode::NotEqual, *spec.positions_skip_token);
  const TensorId counts = graph.mul(blocks.running_sum(counted), counted);
  return blocks.look_up(reachable, graph.add(counts, graph.integer(*spec.positions_skip_token)),
                        tokens.batch);
}

TensorId type_vectors(const Blocks& blocks, const EmbeddingSpec& spec, const Tokens& tokens, int32_t width) {
  GraphBuilder& graph = blocks.graph;
  const GraphBuilder::Scope scope(graph, "types");
  // Rows that are borrowed from the word table are copied, so that trimming the vocabulary leaves them alone.
  const TensorId table = spec.types == spec.words
                             ? graph.apply(OpCode::Gather, {word_table(blocks, spec),
                                                            graph.integers(consecutive(0, spec.type_count))})
                             : blocks.weight(spec.types + ".weight", {spec.type_count, width});
  if (tokens.types == kNoTensor || spec.type_count == 1) return blocks.look_up(table, graph.integers({0}), 1);
  return blocks.look_up(table, tokens.types, tokens.batch);
}

TensorId build_embeddings(const Blocks& blocks, const EncoderSpec& spec, const Tokens& tokens) {
  using ProjectionStage = EmbeddingSpec::ProjectionStage;
  GraphBuilder& graph = blocks.graph;
  const GraphBuilder::Scope scope(graph, "embeddings");
  const EmbeddingSpec& embeddings = spec.embeddings;
  const auto project_at = [&](ProjectionStage stage, TensorId value) {
    if (embeddings.projection.empty() || stage != embeddings.projection_stage) return value;
    return blocks.dense(value, embeddings.projection, spec.width, embeddings.projection_bias);
  };

  TensorId sum = project_at(ProjectionStage::Words, word_vectors(blocks, embeddings, tokens));
  const int32_t width = blocks.width_of(sum);
  if (embeddings.type_count > 0) sum = graph.add(sum, type_vectors(blocks, embeddings, tokens, width));
  if (!embeddings.positions.empty())
    sum = graph.add(sum, position_vectors(blocks, embeddings, tokens, width));

  NormSpec norm = spec.norm;
  norm.epsilon = embeddings.epsilon.value_or(norm.epsilon);
  return project_at(ProjectionStage::AfterNorm,
                    blocks.normalize(project_at(ProjectionStage::BeforeNorm, sum), embeddings.norm, norm));
}

/// A dense layer for each slice of the channels. The weights are stored as [group, in, out].
TensorId grouped_dense(const Blocks& blocks, TensorId input, const std::string& name, int32_t outputs,
                       int32_t groups) {
  GraphBuilder& graph = blocks.graph;
  const int32_t part_in = group_width(blocks.width_of(input), groups);
  const int32_t part_out = group_width(outputs, groups);
  const TensorId stored = blocks.weight(name + ".weight", {groups, part_in, part_out});
  const Linear all_groups{graph.reshape(graph.transpose(stored, {0, 2, 1}), {outputs, part_in}),
                          blocks.weight(name + ".bias", {outputs})};
  std::vector<TensorId> results(groups);
  for (int32_t group = 0; group < groups; ++group) {
    const TensorId channels = graph.slice(input, -1, group * part_in, (group + 1) * part_in);
    results[group] =
        blocks.apply(channels, blocks.select_outputs(all_groups, consecutive(group * part_out, part_out)));
  }
  return graph.concatenate(results, -1);
}

TensorId up_projection(const Blocks& blocks, const FeedForwardSpec& spec, TensorId input) {
  const GraphBuilder::Scope scope(blocks.graph, "up");
  if (spec.groups > 1)
    return blocks.activate(grouped_dense(blocks, input, spec.up, spec.width, spec.groups), spec.activation);
  if (!spec.gated) return blocks.dense(input, spec.up, spec.width, spec.bias, spec.activation);
  const Linear both = blocks.linear(spec.up, blocks.width_of(input), 2 * spec.width, spec.bias);
  const TensorId activated =
      blocks.apply(input, blocks.select_outputs(both, consecutive(0, spec.width)), spec.activation);
  const TensorId gate = blocks.apply(input, blocks.select_outputs(both, consecutive(spec.width, spec.width)));
  return blocks.graph.mul(activated, gate);
}

TensorId down_projection(const Blocks& blocks, const FeedForwardSpec& spec, TensorId input, int32_t width) {
  const GraphBuilder::Scope scope(blocks.graph, "down");
  return spec.groups > 1 ? grouped_dense(blocks, input, spec.down, width, spec.groups)
                         : blocks.dense(input, spec.down, width, spec.bias);
}

/// What the parts of an attention block read.
struct AttentionInputs {
  TensorId query_key_input;
  TensorId value_input;
  TensorId residual;
};

AttentionInputs enter_bottleneck(const Blocks& blocks, const BottleneckSpec& spec, const NormSpec& norm,
                                 TensorId input) {
  const GraphBuilder::Scope scope(blocks.graph, "bottleneck");
  const auto narrowed = [&](const std::string& name) {
    return blocks.normalize(blocks.dense(input, name + ".dense", spec.width), name + ".LayerNorm", norm);
  };
  const TensorId residual = narrowed(spec.input);
  if (spec.narrow_attention) return {residual, residual, residual};
  return {spec.attention.empty() ? input : narrowed(spec.attention), input, residual};
}

TensorId leave_bottleneck(const Blocks& blocks, const BottleneckSpec& spec, const NormSpec& norm,
                          TensorId narrow_state, TensorId input) {
  const GraphBuilder::Scope scope(blocks.graph, "bottleneck");
  const TensorId wide = blocks.dense(narrow_state, spec.output + ".dense", blocks.width_of(input));
  return blocks.normalize(blocks.graph.add(wide, input), spec.output + ".LayerNorm", norm);
}

TensorId attention_block(const Blocks& blocks, const EncoderSpec& spec, const AttentionBuilder& attention,
                         const LayerSpec& layer, AttentionInputs inputs) {
  const GraphBuilder::Scope scope(blocks.graph, "attention");
  const auto normalize = [&](TensorId value) {
    return layer.normalizes_attention ? blocks.normalize(value, spec.attention.norm, spec.norm) : value;
  };
  if (spec.norm.first) inputs.query_key_input = inputs.value_input = normalize(inputs.residual);
  const TensorId update = attention.build(blocks, layer, inputs.query_key_input, inputs.value_input,
                                          blocks.width_of(inputs.residual));
  const TensorId sum = blocks.graph.add(update, inputs.residual);
  return spec.norm.first ? sum : normalize(sum);
}

TensorId encoder_layer(const Blocks& blocks, const EncoderSpec& spec, const AttentionBuilder& attention,
                       const LayerSpec& layer, TensorId input) {
  const AttentionInputs inputs = spec.bottleneck
                                     ? enter_bottleneck(blocks, *spec.bottleneck, spec.norm, input)
                                     : AttentionInputs{input, input, input};
  TensorId state = attention_block(blocks, spec, attention, layer, inputs);
  for (const FeedForwardSpec& feed_forward : spec.feed_forwards) {
    state = feed_forward_block(blocks, feed_forward, spec.norm, state);
  }
  return spec.bottleneck ? leave_bottleneck(blocks, *spec.bottleneck, spec.norm, state, input) : state;
}

}  // namespace

TensorId word_table(const Blocks& blocks, const EmbeddingSpec& spec) {
  return blocks.weight(spec.words + ".weight", {spec.vocabulary, spec.width});
}

TensorId feed_forward_block(const Blocks& blocks, const FeedForwardSpec& spec, NormSpec norm,
                            TensorId input) {
  const GraphBuilder::Scope scope(blocks.graph, "feed_forward");
  norm.epsilon = spec.epsilon.value_or(norm.epsilon);
  const TensorId inner =
      up_projection(blocks, spec, norm.first ? blocks.normalize(input, spec.norm, norm) : input);
  const TensorId sum = blocks.graph.add(down_projection(blocks, spec, inner, blocks.width_of(input)), input);
  return norm.first ? sum : blocks.normalize(sum, spec.norm, norm);
}

TensorId build_encoder(const Blocks& blocks, const EncoderSpec& spec, const Tokens& tokens) {
  GraphBuilder& graph = blocks.graph;
  const TensorId embeddings = build_embeddings(blocks, spec, tokens);
  const AttentionBuilder attention(blocks, spec, tokens);
  TensorId state = embeddings;
  for (size_t index = 0; index < spec.layers.size(); ++index) {
    const GraphBuilder::Scope scope(graph, fmt::format("layer.{}", index));
    const LayerSpec& layer = spec.layers[index];
    state = encoder_layer(blocks.within(layer.path), spec, attention, layer, state);
    if (index == 0 && spec.embedding_convolution) {
      const GraphBuilder::Scope convolution_scope(graph, "convolution");
      const TensorId convolved =
          embedding_convolution(blocks, *spec.embedding_convolution, tokens, embeddings);
      state = blocks.normalize(graph.add(convolved, state), spec.embedding_convolution->norm, spec.norm);
    }
  }
  if (spec.final_norm.empty()) return state;
  const GraphBuilder::Scope scope(graph, "final");
  return blocks.normalize(state, spec.final_norm, spec.norm);
}

}  // namespace textlite::exporter

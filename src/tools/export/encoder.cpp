#include "tools/export/encoder.h"

#include "device/base/error.h"
#include "tools/mediapipe/vocabulary.h"

namespace textlite::exporter {
namespace {

TensorId word_vectors(TextBuilder& graph, const EmbeddingSpec& spec) {
  const GraphBuilder::Scope scope(graph, "words");
  TensorId words = graph.look_up(graph.word_table(), graph.tokens.ids, graph.tokens.batch);
  if (spec.word_scale != 1) words = graph.mul(words, graph.scalar(spec.word_scale));
  if (!spec.trigrams) return words;
  // Padding is zeroed, so that the last token has the same neighbour however its text is padded.
  const std::vector<TensorId> around =
      graph.neighbours(graph.mul(words, graph.per_token_factor(graph.tokens.real)), 3);
  return graph.concatenate({around[2], words, around[0]}, -1);
}

TensorId position_vectors(TextBuilder& graph, const EmbeddingSpec& spec, int32_t width) {
  const GraphBuilder::Scope scope(graph, "positions");
  const TensorId table = graph.weight(spec.positions + ".weight", {spec.position_count, width});
  const int32_t first = spec.positions_skip_token.value_or(-1) + 1;
  const TensorId reachable = graph.select_rows(table, consecutive(0, first + graph.tokens.max_length));
  if (!spec.positions_skip_token) return graph.look_up(reachable, graph.tokens.positions, 1);

  const TensorId counted =
      graph.where_integer(graph.tokens.ids, OpCode::NotEqual, *spec.positions_skip_token);
  const TensorId counts = graph.mul(graph.running_sum(counted), counted);
  return graph.look_up(reachable, graph.add(counts, graph.integer(*spec.positions_skip_token)),
                       graph.tokens.batch);
}

TensorId type_vectors(TextBuilder& graph, const EmbeddingSpec& spec, int32_t width) {
  const GraphBuilder::Scope scope(graph, "types");
  // Rows that are borrowed from the word table are copied, so that trimming the vocabulary leaves them alone.
  const TensorId table =
      spec.types == spec.words
          ? graph.apply(OpCode::Gather, {graph.word_table(), graph.integers(consecutive(0, spec.type_count))})
          : graph.weight(spec.types + ".weight", {spec.type_count, width});
  if (graph.tokens.types == kNoTensor || spec.type_count == 1)
    return graph.look_up(table, graph.integers({0}), 1);
  return graph.look_up(table, graph.tokens.types, graph.tokens.batch);
}

TensorId build_embeddings(TextBuilder& graph) {
  using ProjectionStage = EmbeddingSpec::ProjectionStage;
  const GraphBuilder::Scope scope(graph, "embeddings");
  const EmbeddingSpec& embeddings = graph.encoder.embeddings;
  const auto project_at = [&](ProjectionStage stage, TensorId value) {
    if (embeddings.projection.empty() || stage != embeddings.projection_stage) return value;
    return graph.dense(value, embeddings.projection, graph.encoder.width, embeddings.projection_bias);
  };

  TensorId sum = project_at(ProjectionStage::Words, word_vectors(graph, embeddings));
  const int32_t width = graph.width_of(sum);
  if (embeddings.type_count > 0) sum = graph.add(sum, type_vectors(graph, embeddings, width));
  if (!embeddings.positions.empty()) sum = graph.add(sum, position_vectors(graph, embeddings, width));

  if (embeddings.norm.empty()) return sum;
  NormSpec norm = graph.encoder.norm;
  norm.epsilon = embeddings.epsilon.value_or(norm.epsilon);
  return project_at(ProjectionStage::AfterNorm,
                    graph.normalize(project_at(ProjectionStage::BeforeNorm, sum), embeddings.norm, norm));
}

/// The width of one of `groups` equal slices.
int32_t group_width(int32_t width, int32_t groups) {
  if (width % groups != 0) {
    fail(ErrorCode::Damaged, "config.json asks for {} groups, which do not divide {} channels", groups,
         width);
  }
  return width / groups;
}

/// Padding is read as zeros, as is what lies past the end of a text.
TensorId embedding_convolution(TextBuilder& graph, const EmbeddingConvolutionSpec& spec,
                               TensorId embeddings) {
  const int32_t width = graph.width_of(embeddings);
  const int32_t part = group_width(width, spec.groups);
  // As a dense layer on each token's neighbours, side by side.
  const TensorId stored = graph.weight(spec.convolution + ".weight", {width, part, spec.size});
  const Linear all_groups{graph.reshape(graph.transpose(stored, {0, 2, 1}), {width, -1}),
                          graph.weight(spec.convolution + ".bias", {width})};
  const TensorId real_only = graph.mul(embeddings, graph.per_token_factor(graph.tokens.real));
  std::vector<TensorId> results;
  for (int32_t first = 0; first < width; first += part) {
    const TensorId channels = part == width ? real_only : graph.slice(real_only, -1, first, first + part);
    results.push_back(graph.dense(graph.concatenate(graph.neighbours(channels, spec.size), -1),
                                  graph.select_outputs(all_groups, consecutive(first, part))));
  }
  return graph.activate(graph.concatenate(results, -1), spec.activation);
}

/// A dense layer for each slice of the channels. The weights are stored as [group, in, out].
TensorId grouped_dense(LayerBuilder& graph, TensorId input, const std::string& name, int32_t outputs,
                       int32_t groups) {
  const int32_t part_in = group_width(graph.width_of(input), groups);
  const int32_t part_out = group_width(outputs, groups);
  const TensorId stored = graph.weight(name + ".weight", {groups, part_in, part_out});
  const Linear all_groups{graph.reshape(graph.transpose(stored, {0, 2, 1}), {outputs, part_in}),
                          graph.weight(name + ".bias", {outputs})};
  std::vector<TensorId> results(groups);
  for (int32_t group = 0; group < groups; ++group) {
    const TensorId channels = graph.slice(input, -1, group * part_in, (group + 1) * part_in);
    results[group] =
        graph.dense(channels, graph.select_outputs(all_groups, consecutive(group * part_out, part_out)));
  }
  return graph.concatenate(results, -1);
}

TensorId up_projection(LayerBuilder& graph, const FeedForwardSpec& spec, TensorId input) {
  const GraphBuilder::Scope scope(graph, "up");
  if (spec.groups > 1)
    return graph.activate(grouped_dense(graph, input, spec.up, spec.width, spec.groups), spec.activation);
  if (spec.gating == Gating::None)
    return graph.dense(input, spec.up, spec.width, spec.up_bias, spec.activation);
  const auto layer = [&](bool is_gate) {
    const int32_t inputs = graph.width_of(input);
    if (spec.gating == Gating::Separate)
      return graph.linear(is_gate ? spec.gate : spec.up, inputs, spec.width, spec.up_bias);
    const int32_t first = is_gate == (spec.gating == Gating::FirstHalfOfUp) ? 0 : spec.width;
    return graph.select_outputs(graph.linear(spec.up, inputs, 2 * spec.width, spec.up_bias),
                                consecutive(first, spec.width));
  };
  const TensorId gate = graph.dense(input, layer(true), spec.activation);
  return graph.mul(gate, graph.dense(input, layer(false)));
}

TensorId down_projection(LayerBuilder& graph, const FeedForwardSpec& spec, TensorId input, int32_t width) {
  const GraphBuilder::Scope scope(graph, "down");
  return spec.groups > 1 ? grouped_dense(graph, input, spec.down, width, spec.groups)
                         : graph.dense(input, spec.down, width, spec.down_bias);
}

TensorId attention_block(TextBuilder& graph, const Attention& attend, const LayerSpec& layer,
                         TensorId input) {
  const EncoderSpec& spec = graph.encoder;
  TensorId residual = input;
  TensorId query_key_input = input;
  TensorId value_input = input;
  if (const std::optional<BottleneckSpec>& bottleneck = spec.bottleneck) {
    const GraphBuilder::Scope scope(graph, "bottleneck");
    const auto narrowed = [&](const std::string& name) {
      const TensorId narrow = graph.dense(input, name + ".dense", bottleneck->width);
      return graph.normalize(narrow, name + ".LayerNorm", spec.norm);
    };
    residual = narrowed(bottleneck->input);
    if (bottleneck->narrow_attention) {
      query_key_input = value_input = residual;
    } else if (!bottleneck->attention.empty()) {
      query_key_input = narrowed(bottleneck->attention);
    }
  }
  const GraphBuilder::Scope scope(graph, "attention");
  const auto normalize = [&](TensorId value) {
    return layer.normalizes_attention ? graph.normalize(value, spec.attention.norm, spec.norm) : value;
  };
  if (spec.norm.first) query_key_input = value_input = normalize(residual);
  TensorId update = attend(layer, query_key_input, value_input, graph.width_of(residual));
  if (!spec.attention.update_norm.empty())
    update = graph.normalize(update, spec.attention.update_norm, spec.norm);
  const TensorId sum = graph.add(update, residual);
  return spec.norm.first ? sum : normalize(sum);
}

TensorId encoder_layer(TextBuilder& graph, const Attention& attend, const LayerSpec& layer, TensorId input) {
  const EncoderSpec& spec = graph.encoder;
  graph.layer_path = layer.path;
  TensorId state = attention_block(graph, attend, layer, input);
  for (const FeedForwardSpec& feed_forward : spec.feed_forwards) {
    state = feed_forward_block(graph, feed_forward, spec.norm, state);
  }
  if (!spec.bottleneck) return state;
  const GraphBuilder::Scope scope(graph, "bottleneck");
  const TensorId wide = graph.dense(state, spec.bottleneck->output + ".dense", graph.width_of(input));
  return graph.normalize(graph.add(wide, input), spec.bottleneck->output + ".LayerNorm", spec.norm);
}

}  // namespace

TensorId TextBuilder::tokens_other_than(int32_t id) {
  const TensorId named = constant(fmt::format("{}skipped", mediapipe::kTokenIdsPrefix), DType::Int32, {1, 1},
                                  Bytes::own(std::vector{id}));
  return where(tokens.ids, OpCode::NotEqual, named);
}

TensorId feed_forward_block(LayerBuilder& graph, const FeedForwardSpec& spec, NormSpec norm, TensorId input) {
  const GraphBuilder::Scope scope(graph, "feed_forward");
  norm.epsilon = spec.epsilon.value_or(norm.epsilon);
  const TensorId inner =
      up_projection(graph, spec, norm.first ? graph.normalize(input, spec.norm, norm) : input);
  TensorId update = down_projection(graph, spec, inner, graph.width_of(input));
  if (!spec.update_norm.empty()) update = graph.normalize(update, spec.update_norm, norm);
  const TensorId sum = graph.add(update, input);
  return norm.first ? sum : graph.normalize(sum, spec.norm, norm);
}

TensorId build_encoder(TextBuilder& graph) {
  const EncoderSpec& spec = graph.encoder;
  const TensorId embeddings = build_embeddings(graph);
  const Attention attend = make_attention(graph);
  TensorId state = embeddings;
  for (size_t index = 0; index < spec.layers.size(); ++index) {
    const GraphBuilder::Scope scope(graph, fmt::format("layer.{}", index));
    state = encoder_layer(graph, attend, spec.layers[index], state);
    if (index == 0 && spec.embedding_convolution) {
      const GraphBuilder::Scope convolution_scope(graph, "convolution");
      const TensorId convolved = embedding_convolution(graph, *spec.embedding_convolution, embeddings);
      state = graph.normalize(graph.add(convolved, state), spec.embedding_convolution->norm, spec.norm);
    }
  }
  if (spec.final_norm.empty()) return state;
  const GraphBuilder::Scope scope(graph, "final");
  return graph.normalize(state, spec.final_norm, spec.norm);
}

}  // namespace textlite::exporter

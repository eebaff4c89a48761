#include "tools/export/embeddings.h"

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

}  // namespace

TensorId word_table(const Blocks& blocks, const EmbeddingSpec& spec) {
  return blocks.weight(spec.words + ".weight", {spec.vocabulary, spec.width});
}

TensorId build_embeddings(const Blocks& blocks, const EncoderSpec& spec, const Tokens& tokens) {
  using Stage = EmbeddingSpec::Stage;
  GraphBuilder& graph = blocks.graph;
  const GraphBuilder::Scope scope(graph, "embeddings");
  const EmbeddingSpec& embeddings = spec.embeddings;
  const auto project_at = [&](Stage stage, TensorId value) {
    if (embeddings.projection.empty() || stage != embeddings.projection_stage) return value;
    return blocks.dense(value, embeddings.projection, spec.width, embeddings.projection_bias);
  };

  TensorId sum = project_at(Stage::Words, word_vectors(blocks, embeddings, tokens));
  const int32_t width = blocks.width_of(sum);
  if (embeddings.type_count > 0) sum = graph.add(sum, type_vectors(blocks, embeddings, tokens, width));
  if (!embeddings.positions.empty())
    sum = graph.add(sum, position_vectors(blocks, embeddings, tokens, width));

  NormSpec norm = spec.norm;
  norm.epsilon = embeddings.epsilon.value_or(norm.epsilon);
  return project_at(Stage::AfterNorm,
                    blocks.normalize(project_at(Stage::BeforeNorm, sum), embeddings.norm, norm));
}

}  // namespace textlite::exporter

#include "tools/export/heads.h"

#include "device/base/error.h"
#include "tools/export/embeddings.h"
#include "tools/export/encoder.h"
#include "tools/export/pooling.h"

namespace textlite::exporter {
namespace {

/// A tied decoder is stored once or twice. As in transformers, one that differs from the word table wins.
bool decodes_with_word_table(const WeightStore& weights, const EncoderSpec& spec, const HeadStep& step) {
  if (!spec.ties_decoder) return false;
  const Weight* own = weights.find(step.name + ".weight");
  const Weight* words = weights.find(spec.embeddings.words + ".weight");
  return own == nullptr || (words != nullptr && own->data.text() == words->data.text());
}

std::string decoder_bias_name(const WeightStore& weights, const HeadStep& step) {
  const std::string own = step.name + ".bias";
  return weights.find(own) != nullptr || step.other_bias.empty() ? own : step.other_bias;
}

TensorId decode(const Blocks& blocks, const EncoderSpec& spec, const HeadStep& step, TensorId states) {
  GraphBuilder& graph = blocks.graph;
  const int32_t vocabulary = spec.embeddings.vocabulary;
  const int32_t word_width = spec.embeddings.width;
  const Linear decoder{
      decodes_with_word_table(blocks.weights, spec, step)
          ? word_table(blocks, spec.embeddings)
          : blocks.weight(step.name + ".weight", {vocabulary, word_width}),
      step.bias ? blocks.weight(decoder_bias_name(blocks.weights, step), {vocabulary}) : kNoTensor};
  const int32_t width = blocks.width_of(states);
  if (step.wide_part.empty() || width == word_width) return blocks.apply(states, decoder);

  const TensorId rest =
      graph.transpose(blocks.weight(step.wide_part + ".weight", {width - word_width, vocabulary}), {1, 0});
  const TensorId from_words = blocks.apply(graph.slice(states, -1, 0, word_width), decoder);
  return graph.add(from_words, blocks.apply(graph.slice(states, -1, word_width, width), {rest}));
}

}  // namespace

std::optional<std::string> missing_weight(const WeightStore& weights, const EncoderSpec& spec,
                                          const HeadSpec& head) {
  using Kind = HeadStep::Kind;
  for (const HeadStep& step : head.steps) {
    const bool is_decoder = step.kind == Kind::Decoder;
    std::vector<std::string> names;
    if (step.kind == Kind::Dense || step.kind == Kind::Norm || (is_decoder && !spec.ties_decoder)) {
      names.push_back(step.name + ".weight");
    }
    if (is_decoder && step.bias) names.push_back(decoder_bias_name(weights, step));
    for (const std::string& name : names) {
      if (weights.find(name) == nullptr) return name;
    }
  }
  return std::nullopt;
}

TensorId build_head(const Blocks& blocks, const EncoderSpec& spec, const HeadSpec& head, const Tokens& tokens,
                    TensorId states, int32_t outputs) {
  using Kind = HeadStep::Kind;
  const GraphBuilder::Scope scope(blocks.graph, "head");
  const NormSpec norm{.epsilon = spec.norm.epsilon, .shift = spec.norm.shift};
  for (const HeadStep& step : head.steps) {
    switch (step.kind) {
      case Kind::Pool:
        states = pool_tokens(blocks, tokens, states, step.pooling);
        break;
      case Kind::Dense:
        states = blocks.dense(states, step.name, kAnySize, step.bias, step.activation);
        break;
      case Kind::Activate:
        states = blocks.activate(states, step.activation);
        break;
      case Kind::Norm:
        states = blocks.normalize(states, step.name, norm);
        break;
      case Kind::FeedForward:
        states = feed_forward_block(blocks.within(step.name), spec.feed_forwards.back(), norm, states);
        break;
      case Kind::Decoder:
        states = decode(blocks, spec, step, states);
        break;
    }
  }
  if (blocks.width_of(states) != outputs) {
    fail(ErrorCode::Damaged,
         "the {} head gives {} scores, but the config calls for {}; check \"id2label\" and \"architectures\" "
         "in config.json",
         name_of(head.task), blocks.width_of(states), outputs);
  }
  return states;
}

void output_scores(GraphBuilder& graph, const Manifest& manifest, TensorId logits) {
  if (!manifest.scores_in_graph) return graph.output("logits", logits);
  const OpCode function =
      manifest.score_function == ScoreFunction::Softmax ? OpCode::Softmax : OpCode::Logistic;
  graph.output("probability",
               manifest.score_function == ScoreFunction::Identity ? logits : graph.apply(function, {logits}));
}

}  // namespace textlite::exporter

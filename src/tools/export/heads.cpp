#include "tools/export/heads.h"

#include "device/base/error.h"
#include "tools/export/encoder.h"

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

std::optional<std::string> missing_weight(const WeightStore& weights, const EncoderSpec& spec,
                                          const HeadSpec& head) {
  using Operation = HeadStep::Operation;
  for (const HeadStep& step : head.steps) {
    const bool is_decoder = step.operation == Operation::Decoder;
    std::vector<std::string> names;
    if (step.operation == Operation::Dense || step.operation == Operation::Norm ||
        (is_decoder && !spec.ties_decoder)) {
      names.push_back(step.name + ".weight");
    }
    if (is_decoder && step.bias) names.push_back(decoder_bias_name(weights, step));
    for (const std::string& name : names) {
      if (weights.find(name) == nullptr) return name;
    }
  }
  return std::nullopt;
}

TensorId build_steps(const Blocks& blocks, const EncoderSpec& spec, const HeadSteps& steps,
                     const Tokens& tokens, TensorId states) {
  using Operation = HeadStep::Operation;
  const GraphBuilder::Scope scope(blocks.graph, "head");
  const NormSpec norm{.epsilon = spec.norm.epsilon, .shift = spec.norm.shift};
  for (const HeadStep& step : steps) {
    switch (step.operation) {
      case Operation::Pool:
        states = pool_tokens(blocks, tokens, states, step.pooling);
        break;
      case Operation::Dense:
        states = blocks.dense(states, step.name, kAnySize, step.bias, step.activation);
        break;
      case Operation::Activate:
        states = blocks.activate(states, step.activation);
        break;
      case Operation::Norm:
        states = blocks.normalize(states, step.name, norm);
        break;
      case Operation::FeedForward:
        states = feed_forward_block(blocks.within(step.name), spec.feed_forwards.back(), norm, states);
        break;
      case Operation::Decoder:
        states = decode(blocks, spec, step, states);
        break;
    }
  }
  return states;
}

TensorId build_head(const Blocks& blocks, const EncoderSpec& spec, const HeadSpec& head, const Tokens& tokens,
                    TensorId states, int32_t outputs) {
  states = build_steps(blocks, spec, head.steps, tokens, states);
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

#include "tools/export/heads.h"

namespace textlite::exporter {
namespace {

/// `weights` are int32 [B, T].
TensorId weighted_sum(TextBuilder& graph, TensorId states, TensorId weights) {
  return graph.reduce(OpCode::Sum, graph.mul(states, graph.per_token_factor(weights)), 1, false);
}

/// [B, 1]: one over the square root of the weights' total. RSQRT has integer kernels, which DIV lacks.
TensorId inverse_root_of_total(GraphBuilder& graph, TensorId weights) {
  const TensorId total =
      graph.apply(OpCode::Maximum, {graph.reduce(OpCode::Sum, weights, 1, true), graph.integer(1)});
  return graph.apply(OpCode::Rsqrt, {graph.cast(total, DType::Float32)});
}

TensorId weighted_mean(TextBuilder& graph, TensorId states, TensorId weights) {
  const TensorId inverse_root = inverse_root_of_total(graph, weights);
  const TensorId sum = weighted_sum(graph, states, weights);
  return graph.mul(sum, graph.mul(inverse_root, inverse_root));
}

/// The vector of the pooled token that is the `ordinal`th, counting from 1.
TensorId nth_pooled(TextBuilder& graph, TensorId states, TensorId ordinal) {
  const TensorId reached = graph.where(graph.running_sum(graph.tokens.pooled), OpCode::Equal, ordinal);
  return weighted_sum(graph, states, graph.mul(reached, graph.tokens.pooled));
}

TensorId first_pooled(TextBuilder& graph, TensorId states) {
  if (graph.tokens.pooled != graph.tokens.real) return nth_pooled(graph, states, graph.integer(1));
  return graph.reshape(graph.slice(states, 1, 0, 1), {graph.tokens.batch, graph.width_of(states)});
}

/// Tokens outside the pool are replaced by one inside, since a very low filler would use up an integer's
/// range.
TensorId largest_pooled(TextBuilder& graph, TensorId states) {
  const TensorId filler = graph.reshape(first_pooled(graph, states), {graph.tokens.batch, 1, -1});
  const TensorId inside = graph.mul(states, graph.per_token_factor(graph.tokens.pooled));
  const TensorId outside =
      graph.mul(filler, graph.per_token_factor(graph.sub(graph.integer(1), graph.tokens.pooled)));
  return graph.reduce(OpCode::ReduceMax, graph.add(inside, outside), 1, false);
}

std::string decoder_bias_name(const WeightStore& weights, const HeadStep& step) {
  const std::string own = step.name + ".bias";
  return weights.find(own) != nullptr || step.other_bias.empty() ? own : step.other_bias;
}

TensorId decode(TextBuilder& graph, const HeadStep& step, TensorId states) {
  const EmbeddingSpec& spec = graph.encoder.embeddings;
  const int32_t vocabulary = spec.vocabulary;
  const int32_t word_width = spec.width;
  // A tied decoder is stored once or twice. As in transformers, one that differs from the word table wins.
  const Weight* own = graph.weights->find(step.name + ".weight");
  const Weight* words = graph.weights->find(spec.words + ".weight");
  const bool is_tied =
      graph.encoder.ties_decoder && (own == nullptr || own->data.text() == words->data.text());
  const Linear decoder{
      is_tied ? graph.word_table() : graph.weight(step.name + ".weight", {vocabulary, word_width}),
      step.bias ? graph.weight(decoder_bias_name(*graph.weights, step), {vocabulary}) : kNoTensor};
  const int32_t width = graph.width_of(states);
  if (step.wide_part.empty() || width == word_width) return graph.dense(states, decoder);

  const TensorId rest =
      graph.transpose(graph.weight(step.wide_part + ".weight", {width - word_width, vocabulary}), {1, 0});
  const TensorId from_words = graph.dense(graph.slice(states, -1, 0, word_width), decoder);
  return graph.add(from_words, graph.dense(graph.slice(states, -1, word_width, width), {rest}));
}

}  // namespace

TensorId pool_tokens(TextBuilder& graph, TensorId states, Pooling pooling) {
  const GraphBuilder::Scope scope(graph, "pooling");
  switch (pooling) {
    case Pooling::FirstToken:
      break;
    case Pooling::LastToken:
      return nth_pooled(graph, states, graph.reduce(OpCode::Sum, graph.tokens.pooled, 1, true));
    case Pooling::Max:
      return largest_pooled(graph, states);
    case Pooling::Mean:
      return weighted_mean(graph, states, graph.tokens.pooled);
    case Pooling::WeightedMean:
      return weighted_mean(graph, states,
                           graph.mul(graph.running_sum(graph.tokens.real), graph.tokens.pooled));
    case Pooling::MeanSqrtLength: {
      const TensorId sum = weighted_sum(graph, states, graph.tokens.pooled);
      return graph.mul(sum, inverse_root_of_total(graph, graph.tokens.pooled));
    }
  }
  return first_pooled(graph, states);
}

TensorId unit_length(GraphBuilder& graph, TensorId rows) {
  constexpr float kSmallestSquare = 1e-24F;
  const GraphBuilder::Scope scope(graph, "unit_length");
  const TensorId square = graph.reduce(OpCode::Sum, graph.mul(rows, rows), -1, true);
  return graph.mul(rows, graph.apply(OpCode::Rsqrt, {graph.add(square, graph.scalar(kSmallestSquare))}));
}

std::optional<std::string> missing_weight(const WeightStore& weights, const HeadSpec& head,
                                          bool ties_decoder) {
  using enum HeadStep::Operation;
  for (const HeadStep& step : head.steps) {
    const bool is_decoder = step.operation == Decoder;
    const bool has_own = step.operation == Dense || step.operation == Norm || (is_decoder && !ties_decoder);
    if (has_own && weights.find(step.name + ".weight") == nullptr) return step.name + ".weight";
    const std::string bias = decoder_bias_name(weights, step);
    if (is_decoder && step.bias && weights.find(bias) == nullptr) return bias;
  }
  return std::nullopt;
}

TensorId build_steps(TextBuilder& graph, const HeadSteps& steps, TensorId states) {
  using Operation = HeadStep::Operation;
  const EncoderSpec& spec = graph.encoder;
  const GraphBuilder::Scope scope(graph, "head");
  const NormSpec norm{.epsilon = spec.norm.epsilon, .shift = spec.norm.shift};
  for (const HeadStep& step : steps) {
    switch (step.operation) {
      case Operation::Pool:
        if (step.skipped_token) {
          const TensorId counted =
              graph.mul(graph.tokens.pooled, graph.tokens_other_than(*step.skipped_token));
          const TensorId is_first = graph.where_integer(graph.tokens.positions, OpCode::Equal, 0);
          graph.tokens.pooled = graph.apply(OpCode::Maximum, {counted, is_first});
        }
        states = pool_tokens(graph, states, step.pooling);
        break;
      case Operation::Dense:
        states = graph.dense(states, step.name, kAnySize, step.bias, step.activation);
        break;
      case Operation::Activate:
        states = graph.activate(states, step.activation);
        break;
      case Operation::Norm:
        states = graph.normalize(states, step.name, norm);
        break;
      case Operation::FeedForward:
        graph.layer_path = step.name;
        states = feed_forward_block(graph, spec.feed_forwards.back(), norm, states);
        break;
      case Operation::Decoder:
        states = decode(graph, step, states);
        break;
    }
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

#include "tools/train/answers.h"

#include <algorithm>
#include <cmath>

#include "device/kernels/elementwise.h"

namespace textlite::train {
namespace {

/// How much the best score counts beside the closeness.
constexpr float kWeightOfBestScore = 0.6F;
/// Keeps logarithms finite, and clear of the rounding in which runtimes differ.
constexpr float kLeastShare = 1e-3F;

float sigmoid(float logit) {
  kernels::elementwise().unary(kernels::Unary::Logistic, &logit, &logit, 1);
  return logit;
}

void write_scores(const float* logits, size_t count, bool multi_label, float* scores) {
  if (multi_label) return kernels::elementwise().unary(kernels::Unary::Logistic, logits, scores, count);
  kernels::elementwise().softmax(logits, 1, scores, count);
}

/// A value that a new one falls under with a chance of at most `share`.
float conformal_quantile(std::vector<float> values, double share) {
  constexpr float kBelowTies = 1e-3F;
  constexpr float kBelowAll = 0.25F;
  std::ranges::sort(values);
  const auto rank =
      std::min(static_cast<size_t>(share * static_cast<double>(values.size() + 1)), values.size());
  return rank == 0 ? values[0] - kBelowAll : values[rank - 1] - kBelowTies;
}

}  // namespace

void Answers::write_shares(const float* logits, float* shares) const {
  write_scores(logits, corpus_.known_labels(), false, shares);
}

Answers::Judged Answers::judge(const HeldOut& held_out, size_t index, float* scores) const {
  const float* logits = &held_out.logits[index * corpus_.names.size()];
  const int32_t known = corpus_.known_labels();
  float familiarity = held_out.closeness[index];
  if (corpus_.has_none_rows) {
    write_scores(logits, corpus_.names.size(), corpus_.multi_label, scores);
    familiarity += std::log(std::max(1 - scores[known], kLeastShare));
  }
  write_scores(logits, known, corpus_.multi_label, scores);
  const float best = *std::max_element(scores, scores + known);
  return {familiarity + kWeightOfBestScore * std::log(std::max(best, kLeastShare)), best};
}

void Answers::set_threshold(const HeldOut& held_out, ThresholdBounds bounds) {
  constexpr float kLogOddsOfTypicalText = 6;
  constexpr float kLeastSharpness = 8;
  constexpr float kMostSharpness = 24;
  std::vector<Judged> known;
  std::vector<float> scores(corpus_.names.size());
  for (size_t i = 0; i < held_out.rows.size(); ++i) {
    if (!corpus_.is_none(held_out.rows[i])) known.push_back(judge(held_out, i, scores.data()));
  }
  sharpness_ = kLeastSharpness;
  threshold_ = bounds.untested;
  if (known.empty()) return;

  std::vector<float> values = io::transformed(known, &Judged::familiarity);
  const float gap = conformal_quantile(values, 0.5) - conformal_quantile(values, corpus_.none_rate);
  sharpness_ = std::max(kLogOddsOfTypicalText / std::max(gap, kLogOddsOfTypicalText / kMostSharpness),
                        kLeastSharpness);
  // With one label a row, none wins where it outscores the best label, which may be well under a half.
  for (size_t i = 0; i < values.size() && !corpus_.multi_label; ++i)
    values[i] += std::log(known[i].best_score) / sharpness_;
  threshold_ = std::max(conformal_quantile(values, corpus_.none_rate), bounds.lowest);
}

ScoredRows Answers::scores(const HeldOut& held_out) const {
  const size_t count = corpus_.answers().size();
  ScoredRows scored{held_out.rows, std::vector<float>(held_out.rows.size() * count)};
  for (size_t i = 0; i < held_out.rows.size(); ++i) {
    const std::span own(&scored.scores[i * count], count);
    if (!corpus_.none_label) {
      write_scores(&held_out.logits[i * count], count, corpus_.multi_label, own.data());
      continue;
    }
    const float none = sigmoid(sharpness_ * (threshold_ - judge(held_out, i, own.data()).familiarity));
    for (float& score : own) score *= 1 - none;
    own.back() = none;
  }
  return scored;
}

void Answers::add_output(GraphBuilder& graph, TensorId logits, AddCloseness add_closeness) const {
  const OpCode to_scores = corpus_.multi_label ? OpCode::Logistic : OpCode::Softmax;
  if (!corpus_.none_label) return graph.output("probability", graph.apply(to_scores, {logits}));

  const GraphBuilder::Scope scope(graph, "none");
  const TensorId one = graph.scalar(1);
  const TensorId least = graph.scalar(kLeastShare);
  const auto logarithm = [&](TensorId share) {
    return graph.apply(OpCode::Log, {graph.apply(OpCode::Maximum, {share, least})});
  };
  const int32_t known = corpus_.known_labels();
  const TensorId own_logits = corpus_.has_none_rows ? graph.slice(logits, 1, 0, known) : logits;
  const TensorId scores = graph.apply(to_scores, {own_logits});
  TensorId familiarity =
      add_closeness(corpus_.multi_label ? graph.apply(OpCode::Softmax, {own_logits}) : scores);
  if (corpus_.has_none_rows) {
    const TensorId is_example = graph.slice(graph.apply(to_scores, {logits}), 1, known, known + 1);
    familiarity = graph.add(familiarity, logarithm(graph.sub(one, is_example)));
  }
  const TensorId best = logarithm(graph.reduce(OpCode::ReduceMax, scores, 1, true));
  familiarity = graph.add(familiarity, graph.mul(best, graph.scalar(kWeightOfBestScore)));
  const TensorId shortfall = graph.sub(graph.scalar(threshold_), familiarity);
  const TensorId none = graph.apply(OpCode::Logistic, {graph.mul(shortfall, graph.scalar(sharpness_))});
  graph.output("probability", graph.concatenate({graph.mul(scores, graph.sub(one, none)), none}, 1));
}

void Answers::describe(Manifest& manifest) const {
  manifest.task = Task::TextClassification;
  manifest.labels = corpus_.answers();
  manifest.score_function = corpus_.multi_label ? ScoreFunction::Sigmoid : ScoreFunction::Softmax;
  manifest.scores_in_graph = true;
  manifest.text_columns = corpus_.columns.texts;
  manifest.ends_with_none = corpus_.none_label.has_value();
}

}  // namespace textlite::train

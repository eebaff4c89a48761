#include "tools/evaluate/agreement.h"

#include <algorithm>
#include <cmath>

#include "device/tasks/values.h"
#include "tools/evaluate/metrics.h"

namespace textlite::evaluate {
namespace {

/// Fewer scores than this say too little about their order.
constexpr size_t kFewestRowsToRank = 10;

std::vector<float> all_raw_values(const Prediction& prediction) {
  std::vector<float> all;
  for (const std::vector<TensorValue>& outputs : prediction.outputs) {
    for (const TensorValue& output : outputs) {
      if (output.type == DType::String) continue;
      const std::vector<float> values = real_values(output.view(), output.quantization);
      all.insert(all.end(), values.begin(), values.end());
    }
  }
  return all;
}

double clamped_cosine(const std::vector<float>& left, const std::vector<float>& right) {
  if (left == right) return 1;
  const float similarity = cosine(left, right);
  return similarity > 0 ? std::min(similarity, 1.0F) : 0;
}

/// The F1 of one set against the other, and 1 for two empty ones.
double overlap_of_sets(size_t shared, size_t left, size_t right) {
  return left + right == 0 ? 1 : 2.0 * shared / (left + right);
}

double same_chosen_labels(const std::vector<float>& left, const std::vector<float>& right) {
  size_t shared = 0;
  size_t left_count = 0;
  size_t right_count = 0;
  for (size_t label = 0; label < std::min(left.size(), right.size()); ++label) {
    left_count += left[label] >= kMultiLabelThreshold;
    right_count += right[label] >= kMultiLabelThreshold;
    shared += std::min(left[label], right[label]) >= kMultiLabelThreshold;
  }
  return overlap_of_sets(shared, left_count, right_count);
}

/// Tokens would agree even for a ruined tagger, since most are outside any entity; so entities are compared.
double same_entities(const std::vector<Entity>& left, const std::vector<Entity>& right) {
  size_t shared = 0;
  auto other = right.begin();
  for (const Entity& entity : left) {
    while (other != right.end() && other->span.begin < entity.span.begin) ++other;
    shared += other != right.end() && other->span == entity.span && other->label == entity.label;
  }
  return overlap_of_sets(shared, left.size(), right.size());
}

/// 1 for equal scores; 0 where they differ by as much as the larger is large, or by 1 for small ones.
double closeness_of_scores(float left, float right) {
  const double closeness = 1 - std::abs(left - right) / std::max({1.0F, std::abs(left), std::abs(right)});
  return closeness > 0 ? closeness : 0;
}

/// Thresholds may have emptied `labels`, so the scores decide where there are any.
std::string best_label_of(const Description& model, const Prediction& prediction) {
  const std::vector<float>& scores = prediction.scores;
  if (model.task() == Task::FillMask || scores.empty())
    return prediction.labels.empty() ? "" : prediction.labels[0].label;
  return std::to_string(std::max_element(scores.begin(), scores.end()) - scores.begin());
}

std::string name_of_measure(const Description& model, bool is_raw) {
  if (is_raw || model.task() == Task::FeatureExtraction) return "mean cosine";
  if (model.task() == Task::TokenClassification) return "same entities";
  if (model.task() == Task::QuestionAnswering) return "answer overlap";
  return model.is_regression() ? "closeness of scores" : "same label";
}

}  // namespace

double agreement_of(const Description& model, const Prediction& left, const Prediction& right) {
  if (!left.outputs.empty()) return clamped_cosine(all_raw_values(left), all_raw_values(right));
  if (model.task() == Task::FeatureExtraction) return clamped_cosine(left.embedding, right.embedding);
  if (model.task() == Task::TokenClassification) return same_entities(left.entities, right.entities);
  if (model.task() == Task::QuestionAnswering) return answer_f1(left.answer.text, right.answer.text);
  if (model.is_regression()) return closeness_of_scores(left.scores.at(0), right.scores.at(0));
  if (model.is_multi_label()) return same_chosen_labels(left.scores, right.scores);
  return best_label_of(model, left) == best_label_of(model, right) ? 1 : 0;
}

Agreement agreement(const Description& model, std::span<const Prediction> left,
                    std::span<const Prediction> right) {
  const bool is_raw = !left.empty() && !left[0].outputs.empty();
  if (model.is_regression() && !is_raw && left.size() >= kFewestRowsToRank) {
    std::vector<double> left_scores;
    std::vector<double> right_scores;
    for (const Prediction& prediction : left) left_scores.push_back(prediction.scores.at(0));
    for (const Prediction& prediction : right) right_scores.push_back(prediction.scores.at(0));
    return {"rank correlation", left_scores == right_scores ? 1 : spearman(left_scores, right_scores)};
  }
  double total = 0;
  for (size_t row = 0; row < left.size(); ++row) total += agreement_of(model, left[row], right[row]);
  return {name_of_measure(model, is_raw), left.empty() ? 1 : total / left.size()};
}

}  // namespace textlite::evaluate

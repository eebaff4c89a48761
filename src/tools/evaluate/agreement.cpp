#include "tools/evaluate/agreement.h"

#include <algorithm>
#include <cmath>

#include "device/tasks/values.h"
#include "tools/evaluate/metrics.h"
#include "tools/io/text.h"

namespace textlite::evaluate {
namespace {

/// Fewer scores than this say too little about their order.
constexpr size_t kFewestRowsToRank = 10;

double clamped_cosine(const std::vector<float>& left, const std::vector<float>& right) {
  if (left == right) return 1;
  if (left.size() != right.size()) return 0;
  const float similarity = cosine(left, right);
  return similarity > 0 ? std::min(similarity, 1.0F) : 0;
}

/// The sizes of two sets, and of their intersection.
struct SetOverlap {
  size_t shared = 0;
  size_t both_sizes = 0;

  /// The F1 of one set against the other, and 1 for two empty ones.
  double f1() const { return both_sizes == 0 ? 1 : 2.0 * shared / both_sizes; }
};

void add_chosen_labels(const std::vector<float>& left, const std::vector<float>& right, SetOverlap& overlap) {
  for (size_t label = 0; label < std::min(left.size(), right.size()); ++label) {
    const int chosen = int{left[label] >= kMultiLabelThreshold} + int{right[label] >= kMultiLabelThreshold};
    overlap.both_sizes += chosen;
    overlap.shared += chosen == 2;
  }
}

/// Tokens would agree even for a ruined tagger, since most are outside any entity; so entities are compared.
void add_entities(const std::vector<Entity>& left, const std::vector<Entity>& right, SetOverlap& overlap) {
  auto other = right.begin();
  for (const Entity& entity : left) {
    while (other != right.end() && other->span.begin < entity.span.begin) ++other;
    overlap.shared += other != right.end() && other->span == entity.span && other->label == entity.label;
  }
  overlap.both_sizes += left.size() + right.size();
}

bool answers_with_sets(const Description& model) {
  return model.task() == Task::TokenClassification || model.is_multi_label();
}

/// Pooled over the rows, since those with an empty answer would hide a model that finds nothing.
double overlap_of_answers(const Description& model, std::span<const Prediction> left,
                          std::span<const Prediction> right) {
  SetOverlap overlap;
  for (size_t row = 0; row < left.size(); ++row) {
    if (model.is_multi_label()) {
      add_chosen_labels(left[row].scores, right[row].scores, overlap);
    } else {
      add_entities(left[row].entities, right[row].entities, overlap);
    }
  }
  return overlap.f1();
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

double same_raw_labels(const std::vector<ScoredLabel>& left, const std::vector<ScoredLabel>& right) {
  SetOverlap overlap{.both_sizes = left.size() + right.size()};
  for (const ScoredLabel& label : left)
    overlap.shared += std::ranges::binary_search(right, label.index, {}, &ScoredLabel::index);
  return overlap.f1();
}

/// The cosine of two single numbers would compare only their signs.
double same_raw_values(const TensorValue& left, const TensorValue& right) {
  if (left.type == DType::String || right.type == DType::String) return left.bytes == right.bytes ? 1 : 0;
  const std::vector<float> first = real_values(left.view(), left.quantization);
  const std::vector<float> second = real_values(right.view(), right.quantization);
  return first.size() == 1 && second.size() == 1 ? closeness_of_scores(first[0], second[0])
                                                 : clamped_cosine(first, second);
}

/// That of the output which agrees least, so that a large one cannot hide the others.
double raw_agreement(const Prediction& left, const Prediction& right) {
  if (left.more.size() != right.more.size() || left.outputs[0].size() != right.outputs.at(0).size()) return 0;
  double least = 1;
  for (size_t index = 0; index < left.more.size(); ++index)
    least = std::min(least, same_raw_labels(left.more[index].labels, right.more[index].labels));
  for (size_t index = 0; index < left.outputs[0].size(); ++index)
    least = std::min(least, same_raw_values(left.outputs[0][index], right.outputs[0][index]));
  return least;
}

std::string_view name_of_measure(const Description& model, const Prediction& first) {
  if (!first.outputs.empty()) {
    if (!first.more.empty()) return "same label";
    const auto is_one_number = [](const TensorValue& output) { return output.shape.count() == 1; };
    return std::ranges::all_of(first.outputs[0], is_one_number) ? "closeness of scores" : kCosineMeasure;
  }
  if (model.task() == Task::FeatureExtraction) return kCosineMeasure;
  if (model.task() == Task::TokenClassification) return "same entities";
  if (model.task() == Task::QuestionAnswering) return "answer overlap";
  return model.is_regression() ? "closeness of scores" : "same label";
}

}  // namespace

double agreement_of(const Description& model, const Prediction& left, const Prediction& right) {
  if (!left.outputs.empty()) return raw_agreement(left, right);
  if (model.task() == Task::FeatureExtraction) return clamped_cosine(left.embedding, right.embedding);
  if (answers_with_sets(model)) return overlap_of_answers(model, {&left, 1}, {&right, 1});
  if (model.task() == Task::QuestionAnswering) return answer_f1(left.answer.text, right.answer.text);
  if (model.is_regression()) return closeness_of_scores(left.scores.at(0), right.scores.at(0));
  return best_label_of(model, left) == best_label_of(model, right) ? 1 : 0;
}

Agreement agreement(const Description& model, std::span<const Prediction> left,
                    std::span<const Prediction> right) {
  const std::string measure(name_of_measure(model, left.front()));
  const bool is_raw = !left[0].outputs.empty();
  if (answers_with_sets(model) && !is_raw) return {measure, overlap_of_answers(model, left, right)};
  if (model.is_regression() && !is_raw && left.size() >= kFewestRowsToRank) {
    const auto score_of = [](const Prediction& prediction) -> double { return prediction.scores.at(0); };
    const std::vector<double> left_scores = io::transformed(left, score_of);
    const std::vector<double> right_scores = io::transformed(right, score_of);
    return {"rank correlation", left_scores == right_scores ? 1 : spearman(left_scores, right_scores)};
  }
  double total = 0;
  for (size_t row = 0; row < left.size(); ++row) total += agreement_of(model, left[row], right[row]);
  return {measure, total / left.size()};
}

}  // namespace textlite::evaluate

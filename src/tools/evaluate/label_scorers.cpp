#include <algorithm>
#include <cctype>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "tools/evaluate/label_matcher.h"
#include "tools/evaluate/score.h"
#include "tools/io/text.h"

namespace textlite::evaluate {
namespace {

/// Drops the labels that neither the data nor the model ever gave, and returns the mean F1 of the others.
double mean_f1_of_used(std::vector<LabelScore>& labels) {
  std::erase_if(labels, [](const LabelScore& label) { return label.expected == 0 && label.predicted == 0; });
  double total = 0;
  for (const LabelScore& label : labels) total += label.f1();
  return labels.empty() ? 0 : total / labels.size();
}

class LabelCounter : public Scorer {
 public:
  explicit LabelCounter(const Description& model) : matcher_(model.labels()) {
    for (const std::string& label : model.labels()) counts_.push_back({label});
  }

 protected:
  std::vector<bool> expected_in(const io::Row& row) const {
    std::vector<bool> expected(counts_.size());
    for (const std::string& cell : row.labels) {
      for (const std::string& label : labels_in(cell)) expected[matcher_.match(label)] = true;
    }
    return expected;
  }

  /// A cell that is no label may list several.
  std::vector<std::string> labels_in(const std::string& cell) const {
    const size_t separator = cell.find_first_of("|;,");
    if (separator == std::string::npos || matcher_.find(cell)) return {cell};
    return io::split(cell, cell.substr(separator, 1));
  }

  LabelMatcher matcher_;
  std::vector<LabelScore> counts_;
};

/// Where a row has several labels, any of them is right.
class ClassScorer final : public LabelCounter {
 public:
  using LabelCounter::LabelCounter;

 private:
  double credit_for(const io::Row& row, const Prediction& prediction) override {
    const std::vector<bool> expected = expected_in(row);
    const size_t first_expected = std::find(expected.begin(), expected.end(), true) - expected.begin();
    if (first_expected == expected.size()) fail(ErrorCode::BadInput, "the row has no label");
    const std::vector<float>& scores = prediction.scores;
    const size_t best = std::max_element(scores.begin(), scores.end()) - scores.begin();
    const bool is_right = expected.at(best);
    ++counts_[is_right ? best : first_expected].expected;
    ++counts_[best].predicted;
    counts_[best].correct += is_right;
    return is_right;
  }

  Score summarize(double mean_credit) const override {
    Score score{.metric = "accuracy", .value = mean_credit, .labels = counts_};
    score.details = {{"macro_f1", mean_f1_of_used(score.labels)}};
    return score;
  }
};

class MultiLabelScorer final : public LabelCounter {
 public:
  using LabelCounter::LabelCounter;

 private:
  double credit_for(const io::Row& row, const Prediction& prediction) override {
    const std::vector<bool> expected = expected_in(row);
    for (size_t label = 0; label < counts_.size(); ++label) {
      const bool chosen = prediction.scores.at(label) >= kMultiLabelThreshold;
      counts_[label].expected += expected[label];
      counts_[label].predicted += chosen;
      counts_[label].correct += expected[label] && chosen;
    }
    return 0;
  }

  Score summarize(double /*mean_credit*/) const override { return pooled_f1(counts_); }
};

class TopChoiceScorer final : public Scorer {
 public:
  explicit TopChoiceScorer(bool has_choices) : has_choices_(has_choices) {}

 private:
  /// A choice goes by its text, its index or its letter.
  static size_t choice_named(const std::string& written, const std::vector<std::string>& choices) {
    const LabelMatcher matcher(choices);
    if (const std::optional<size_t> choice = matcher.find(written)) return *choice;
    for (size_t choice = 0; choice < choices.size(); ++choice) {
      const bool is_letter =
          written.size() == 1 && std::toupper(static_cast<unsigned char>(written[0])) == 'A' + choice;
      if (is_letter || written == std::to_string(choice)) return choice;
    }
    return matcher.match(written);
  }

  double credit_for(const io::Row& row, const Prediction& prediction) override {
    if (prediction.labels.empty()) return 0;
    const ScoredLabel& best = prediction.labels[0];
    return std::any_of(row.labels.begin(), row.labels.end(), [&](const std::string& written) {
      return has_choices_ ? choice_named(written, row.choices) == best.index
                          : utf8::fold_case(written) == utf8::fold_case(best.label);
    });
  }

  Score summarize(double mean_credit) const override { return {.metric = "accuracy", .value = mean_credit}; }

  bool has_choices_;
};

}  // namespace

Score pooled_f1(std::vector<LabelScore> labels) {
  const double mean_f1 = mean_f1_of_used(labels);
  LabelScore all;
  for (const LabelScore& label : labels) {
    all.expected += label.expected;
    all.predicted += label.predicted;
    all.correct += label.correct;
  }
  return {.metric = "f1",
          .value = all.f1(),
          .details = {{"precision", all.precision()}, {"recall", all.recall()}, {"macro_f1", mean_f1}},
          .labels = std::move(labels)};
}

std::unique_ptr<Scorer> make_class_scorer(const Description& model) {
  return std::make_unique<ClassScorer>(model);
}

std::unique_ptr<Scorer> make_multi_label_scorer(const Description& model) {
  return std::make_unique<MultiLabelScorer>(model);
}

std::unique_ptr<Scorer> make_top_choice_scorer(const Description& model) {
  return std::make_unique<TopChoiceScorer>(model.task() == Task::MultipleChoice);
}

}  // namespace textlite::evaluate

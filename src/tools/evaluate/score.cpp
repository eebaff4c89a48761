#include "tools/evaluate/score.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/tasks/text_spans.h"
#include "tools/evaluate/metrics.h"

namespace textlite::evaluate {
namespace {

class CorrelationScorer final : public Scorer {
  double credit_for(const io::Row& row, const Prediction& prediction) override {
    const std::string written = row.labels.empty() ? "" : row.labels[0];
    const std::optional<double> expected = io::parse_number(written);
    if (!expected || row.labels.size() > 1) {
      fail(ErrorCode::BadInput,
           "the model gives a score, so the label must be one number, not '{:.80}'; pick the column with "
           "--label-column",
           written);
    }
    if (!prediction.similarity && prediction.scores.empty()) {
      fail(ErrorCode::BadInput,
           "embeddings are scored by comparing two texts; name the second with --pair-column");
    }
    expected_.push_back(*expected);
    predicted_.push_back(prediction.similarity ? *prediction.similarity : prediction.scores[0]);
    return 0;
  }

  Score summarize(double /*mean_credit*/) const override {
    if (std::adjacent_find(expected_.begin(), expected_.end(), std::not_equal_to()) == expected_.end()) {
      fail(ErrorCode::BadInput,
           "a correlation needs rows with different scores, and the data has only one score");
    }
    return {.metric = "spearman",
            .value = spearman(predicted_, expected_),
            .details = {{"pearson", pearson(predicted_, expected_)}}};
  }

  std::vector<double> expected_;
  std::vector<double> predicted_;
};

/// As SQuAD 2.0 scores: only the empty answer is right for a question that has none.
class AnswerScorer final : public Scorer {
  double credit_for(const io::Row& row, const Prediction& prediction) override {
    std::vector<std::string> accepted = row.answers;
    std::erase_if(accepted, [](const std::string& answer) { return answer_words(answer).empty(); });
    Tally& tally = accepted.empty() ? unanswerable_ : answerable_;
    if (accepted.empty()) accepted.emplace_back();

    const std::string& text = prediction.answer.text;
    double best = 0;
    bool is_exact = false;
    for (const std::string& expected : accepted) {
      best = std::max(best, answer_f1(text, expected));
      is_exact |= answer_words(text) == answer_words(expected);
    }
    ++tally.questions;
    tally.f1 += best;
    exact_ += is_exact;
    return best;
  }

  Score summarize(double mean_credit) const override {
    Score score{.metric = "f1",
                .value = mean_credit,
                .details = {{"exact_match", exact_ / (answerable_.questions + unanswerable_.questions)}}};
    if (answerable_.questions > 0 && unanswerable_.questions > 0) {
      score.details.push_back({"has_answer_f1", answerable_.f1 / answerable_.questions});
      score.details.push_back({"no_answer_f1", unanswerable_.f1 / unanswerable_.questions});
    }
    return score;
  }

  struct Tally {
    double questions = 0;
    double f1 = 0;
  };
  Tally answerable_;
  Tally unanswerable_;
  double exact_ = 0;
};

}  // namespace

void write_json(std::span<const LabelScore> labels, io::JsonWriter& json) {
  json.begin_array();
  for (const LabelScore& label : labels) {
    json.begin_object().field("label", label.label).field("precision", label.precision());
    json.field("recall", label.recall())
        .field("f1", label.f1())
        .field("support", label.expected)
        .end_object();
  }
  json.end_array();
}

std::unique_ptr<Scorer> Scorer::create(const Description& model) {
  switch (model.task()) {
    case Task::TextClassification:
    case Task::ImageClassification:
      if (model.is_regression()) return std::make_unique<CorrelationScorer>();
      return model.is_multi_label() ? make_multi_label_scorer(model) : make_class_scorer(model);
    case Task::TokenClassification:
      return make_entity_scorer(model);
    case Task::QuestionAnswering:
      return std::make_unique<AnswerScorer>();
    case Task::FillMask:
    case Task::MultipleChoice:
      return make_top_choice_scorer(model);
    default:
      if (model.takes_pairs()) return std::make_unique<CorrelationScorer>();
      fail(ErrorCode::BadInput,
           "the model gives no labels, answers or text embeddings, so there is nothing to score");
  }
}

void Scorer::add(const io::Row& row, const Prediction& prediction) {
  total_credit_ += in_context(row.place, [&] { return credit_for(row, prediction); });
  ++rows_;
  truncated_ += prediction.truncated;
}

Score Scorer::result() const {
  if (rows_ == 0) fail(ErrorCode::BadInput, "the data has no labelled row to score");
  Score score = summarize(total_credit_ / rows_);
  score.rows = rows_;
  score.truncated = truncated_;
  return score;
}

Score score(const Description& model, std::span<const io::Row> rows,
            std::span<const Prediction> predictions) {
  const std::unique_ptr<Scorer> scorer = Scorer::create(model);
  for (size_t row = 0; row < rows.size(); ++row) scorer->add(rows[row], predictions[row]);
  return scorer->result();
}

std::string summary_of(const Description& model, std::string_view text, const Prediction& prediction) {
  if (prediction.similarity) return fmt::format("{:.4f}", *prediction.similarity);
  if (model.is_regression() && !prediction.scores.empty()) return fmt::format("{:.4f}", prediction.scores[0]);
  if (model.task() == Task::QuestionAnswering) return prediction.answer.text;
  if (!model.is_multi_label() && !prediction.labels.empty()) return prediction.labels[0].label;

  std::string summary;
  const auto append = [&](const std::string& part) { summary += (summary.empty() ? "" : ", ") + part; };
  for (const Entity& entity : prediction.entities)
    append(fmt::format("{} ({})", text_in(text, entity.span), entity.label));
  for (const ScoredLabel& label : prediction.labels) {
    if (label.score >= kMultiLabelThreshold) append(label.label);
  }
  return summary;
}

}  // namespace textlite::evaluate

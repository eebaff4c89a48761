#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "device/tasks/description.h"
#include "device/tasks/prediction.h"
#include "tools/io/json_writer.h"
#include "tools/io/reader.h"

namespace textlite::evaluate {

struct Figure {
  std::string name;
  double value = 0;
};

/// How one label, or one kind of entity, fared.
struct LabelScore {
  std::string label;
  int64_t expected = 0;
  int64_t predicted = 0;
  int64_t correct = 0;

  double precision() const { return predicted == 0 ? 0 : static_cast<double>(correct) / predicted; }
  double recall() const { return expected == 0 ? 0 : static_cast<double>(correct) / expected; }
  double f1() const { return correct == 0 ? 0 : 2.0 * correct / (expected + predicted); }
};

void write_json(std::span<const LabelScore> labels, io::JsonWriter& json);

struct Score {
  int64_t rows = 0;
  /// "accuracy", "f1", "spearman" or "ndcg@10". At most 1, and higher is better.
  std::string metric;
  double value = 0;
  /// Others that suit the task, such as "macro_f1", "exact_match" and "pearson".
  std::vector<Figure> details;
  std::vector<LabelScore> labels;
  /// Where only the answers with at least this score were counted.
  std::optional<float> threshold;
  /// Rows whose text was cut.
  int64_t truncated = 0;
  std::vector<std::string> warnings;
};

/// Drops the labels that neither the data nor the model ever gave, and returns the mean F1 of the others.
double mean_f1_of_used(std::vector<LabelScore>& labels);

/// The F1 of all the labels' counts together, with precision, recall and the mean F1 as details.
Score pooled_f1(std::vector<LabelScore> labels);

/// A label, an entity or an answer, of the data's or of the model's.
struct Claim {
  /// Empty for an answer, a choice or a word.
  std::string label;
  /// Empty for a class.
  std::string text;
  float score = 0;
  /// 1 if it is right. An answer that is partly right has its F1.
  double credit = 0;

  bool is_right() const { return credit == 1; }
};

/// What a row called for, and what the model said. Both are empty where the model gives a number.
struct Judgement {
  std::vector<Claim> expected;
  std::vector<Claim> given;
};

/// Scores predictions against their rows' labels, one at a time.
class Scorer {
 public:
  /// The one that suits the model's task. Throws if it has none. `model` must outlive it. A multi-label
  /// model's judgements hold the labels that score `least_score` or more.
  static std::unique_ptr<Scorer> create(const Description& model, float least_score = kMultiLabelThreshold);
  virtual ~Scorer() = default;

  /// Throws for a label that the model does not have.
  Judgement add(const io::Row& row, const Prediction& prediction);
  Score result() const;

 protected:
  /// Of the row that is being added.
  Judgement judgement_;

 private:
  /// The row's credit from 0 to 1, for a metric that is a mean over rows; else 0.
  virtual double credit_for(const io::Row& row, const Prediction& prediction) = 0;
  virtual Score summarize(double mean_credit) const = 0;

  int64_t rows_ = 0;
  int64_t truncated_ = 0;
  double total_credit_ = 0;
};

Score score(const Description& model, std::span<const io::Row> rows, std::span<const Prediction> predictions);

/// A prediction in a few words, for a table or a report: "POSITIVE", "Ada (PER), Paris (LOC)", "0.82".
/// `text` is the one that was tagged.
std::string summary_of(const Description& model, std::string_view text, const Prediction& prediction);

}  // namespace textlite::evaluate

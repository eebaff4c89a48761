#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/evaluate/score.h"

namespace textlite::evaluate {

/// The claims that score `threshold` or more.
struct CurvePoint {
  float threshold = 0;
  double precision = 0;
  double recall = 0;
};

/// The claims whose scores fall in one tenth of the range from 0 to 1.
struct CalibrationBin {
  int64_t claims = 0;
  double mean_score = 0;
  double share_right = 0;
};

struct WrongRow {
  std::string place;
  std::optional<std::string> id;
  std::string text;
  std::optional<std::string> pair;
  std::string expected;
  std::string predicted;
  /// Of the surest wrong claim; 0 where something was only missed.
  float score = 0;
};

/// Counts by the expected label and the given one. Either is empty where the other had no counterpart.
using Confusions = std::map<std::pair<std::string, std::string>, int64_t>;

/// Every row's judgement, kept so that it can be counted at any threshold.
class Decisions {
 public:
  /// Throws for a model that gives a number. Without `keeps_texts` there are no `wrong_rows`.
  Decisions(const Description& model, bool keeps_texts);

  void add(const io::Row& row, Judgement judgement);

  /// The threshold that the model's answers have anyway.
  float usual_threshold() const { return usual_threshold_; }
  /// `score`, as it is where a claim below the threshold counts as not made.
  Score recount(Score score, float threshold) const;
  /// The lowest that reaches the precision. Throws if none does.
  float threshold_for(double precision) const;

  /// A point for each score, the highest first; of all claims, or of one label's.
  std::vector<CurvePoint> curve(const std::optional<std::string>& label = {}) const;
  std::vector<CalibrationBin> calibration() const;
  // In these two, a row with one answer counts by that answer, whatever the threshold.
  Confusions confusions(float threshold) const;
  /// The most confident first.
  std::vector<WrongRow> wrong_rows(float threshold) const;

 private:
  struct JudgedRow : Judgement {
    /// Null where the row is right at every threshold.
    std::unique_ptr<WrongRow> source;
  };

  bool has_one_answer_;
  bool keeps_texts_;
  float usual_threshold_;
  std::vector<JudgedRow> rows_;
};

/// A file of them: JSON, JSON Lines or TSV by the name's ending, or else CSV.
std::string wrong_rows_file(std::span<const WrongRow> rows, std::string_view name);

}  // namespace textlite::evaluate

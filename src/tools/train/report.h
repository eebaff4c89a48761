#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/evaluate/score.h"
#include "tools/train/corpus.h"

namespace textlite::train {

struct Confusion {
  std::string label;
  std::string taken_for;
  int64_t rows = 0;
};

/// How a model did on held-out rows.
struct Report {
  int64_t rows = 0;
  /// "accuracy", or "f1" over all labels of all rows where a row may have several.
  std::string metric;
  double value = 0;
  /// Weakest first. Labels with no held-out row are left out.
  std::vector<evaluate::LabelScore> labels;
  /// Commonest first.
  std::vector<Confusion> confusions;
};

/// `scores` is [rows, labels].
Report make_report(const Corpus& corpus, const Rows& rows, std::span<const float> scores);

}  // namespace textlite::train

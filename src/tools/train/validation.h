#pragma once

#include <span>
#include <string>
#include <vector>

#include "device/base/bytes.h"
#include "tools/evaluate/score.h"
#include "tools/train/answers.h"

// Holding rows out, reporting on them, and checking the finished file.

namespace textlite::train {

struct Fold {
  Rows training;
  Rows held_out;
};

/// Holds out a share of every label: once for a corpus of many or long texts, and up to five times over for a
/// small one. A text's repeats and fragments never train a model that is scored on it. There is always a
/// fold, but it holds nothing out if no label has two different texts.
std::vector<Fold> make_folds(const Corpus& corpus, uint64_t seed, Reporter& reporter);

/// Each fold as several, which hold out the same rows in the same order, and train on the rest of them too.
/// What is quick to learn can so be measured with nearly all of the corpus.
std::vector<Fold> narrowed_folds(const std::vector<Fold>& folds);

/// One fold, for a model that is too slow to fit more often: a fifth of few texts, and a twentieth of many.
Fold make_tuning_fold(const Corpus& corpus, uint64_t seed, Reporter& reporter);

struct Confusion {
  std::string label;
  std::string taken_for;
  int64_t rows = 0;
};

/// How a model did on held-out rows. The metric is "accuracy", or "f1" over all labels of all rows where a
/// row may have several. The labels come weakest first, without those that have no held-out row.
struct Report : evaluate::Score {
  /// Commonest first.
  std::vector<Confusion> confusions;
  /// Where there is a none label: the rows that have another, and how many of those got it.
  int64_t known_rows = 0;
  int64_t rejected_rows = 0;
};

/// The best label or, where a row may have several, each that reaches the threshold.
std::vector<int32_t> chosen_labels(std::span<const float> scores, bool multi_label);

Report make_report(const Corpus& corpus, const ScoredRows& scored);

/// A few rows from all over the corpus.
Rows rows_to_check(const Corpus& corpus);

/// The runtime must give, from the file's bytes, the scores that the trainer computed.
void check_trained_file(const Bytes& file, const Corpus& corpus, const ScoredRows& expected);

}  // namespace textlite::train

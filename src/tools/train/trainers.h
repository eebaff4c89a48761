#pragma once

#include <optional>

#include "tools/io/stopwatch.h"
#include "tools/train/fit.h"
#include "tools/train/tuning.h"
#include "tools/train/validation.h"

// The ways from a corpus to a classifier.

namespace textlite::train {

/// Everything that is chosen about an n-gram classifier.
struct Hyperparameters {
  NGramRange ngrams;
  FitSettings fit;
  /// The weights that one byte of a table stands for.
  int32_t block = 2;
  bool pruned = false;
  double table_share = 1;
  /// An InvertedIndex, for which `fit` does not count.
  bool is_index = false;

  bool operator==(const Hyperparameters&) const = default;
};

inline constexpr int64_t kUsualMaxBytes = 5'000'000;

struct SizeLimits {
  /// For the whole file.
  int64_t max_bytes = 0;
  /// Whether the user set `max_bytes`, so that a smaller file is worth nothing more.
  bool is_given = false;
  /// Absent, the block is chosen.
  std::optional<int32_t> block;
};

struct Trained {
  ModelFile model;
  Report report;
  /// Absent for a head on an encoder.
  std::optional<Hyperparameters> settings;
  /// Of the last fit, from counting the n-grams to the finished model.
  double fit_seconds = 0;
  /// The model's scores for `rows_to_check`, to hold its file against.
  ScoredRows expected;
  std::optional<TuningSummary> tuning;
};

/// Chooses an n-gram model on held-out rows, and then fits the whole corpus.
Trained train_classifier(const SizeLimits& limits, const FitContext& context);

/// How the best n-gram model does on the folds' held-out rows. Nothing if none fits.
std::optional<double> measure_ngrams(const std::vector<Fold>& folds, std::optional<int64_t> max_bytes,
                                     const FitContext& context);

/// Trains a head on the quantized encoder's embeddings. With `tuning` it tunes the encoder first, and keeps
/// that unless the held-out rows fare worse.
Trained train_on_encoder(const EncoderOptions& options, const std::optional<TuningOptions>& tuning,
                         const FitContext& context);

}  // namespace textlite::train

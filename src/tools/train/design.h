#pragma once

#include <optional>

#include "tools/train/fit.h"
#include "tools/train/report.h"

namespace textlite::train {

/// Everything that is chosen about an n-gram classifier.
struct Design {
  NGramRange ngrams;
  FitSettings fit;
  /// The weights that one byte of a table stands for.
  int32_t block = 2;
  bool pruned = false;
  double table_share = 1;

  bool operator==(const Design&) const = default;
};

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
  std::optional<Design> design;
  /// Of the last fit, from counting the n-grams to the finished model.
  double fit_seconds = 0;
  /// The model's logits for `rows_to_check`, to hold its file against.
  HeldOut expected;
};

/// A few rows from all over the corpus.
Rows rows_to_check(const Corpus& corpus);

/// Fits tables into a file's size.
class Sizer {
 public:
  Sizer(Target& target, const Objective& objective, int64_t max_bytes,
        mediapipe::AppDescription description = {});

  /// The size of the file with next to no rows in its tables.
  int64_t least_bytes(const Design& design);
  int64_t file_bytes(const Design& design, std::shared_ptr<const Features> features) const;

  /// Null if no file of this design is small enough.
  std::shared_ptr<const Features> features(const Design& design);

  /// Narrows the design until its tables get at least half of the file, or it can be no narrower. Throws,
  /// naming the smallest size, if it does not fit even then.
  Design narrowed(Design design, bool may_change_block);

 private:
  std::shared_ptr<const Features> features_within(const Design& design, int64_t table_bytes);

  Target& target_;
  const Objective& objective_;
  int64_t max_bytes_;
  mediapipe::AppDescription description_;
};

}  // namespace textlite::train

#pragma once

#include <optional>

#include "tools/train/fit.h"

namespace textlite::train {

/// Everything that is chosen about an n-gram classifier.
struct Hyperparameters {
  NGramRange ngrams;
  FitSettings fit;
  /// The weights that one byte of a table stands for.
  int32_t block = 2;
  bool pruned = false;
  double table_share = 1;

  bool operator==(const Hyperparameters&) const = default;
};

struct SizeLimits {
  /// For the whole file.
  int64_t max_bytes = 0;
  /// Whether the user set `max_bytes`, so that a smaller file is worth nothing more.
  bool is_given = false;
  /// Absent, the block is chosen.
  std::optional<int32_t> block;
};

/// Fits tables into a file's size.
class SizeBudget {
 public:
  SizeBudget(Target& target, const Objective& objective, int64_t max_bytes,
             mediapipe::AppDescription description = {});

  /// The size of the file with next to no rows in its tables.
  int64_t least_bytes(const Hyperparameters& settings);
  int64_t file_bytes(const Hyperparameters& settings, std::shared_ptr<const Features> features) const;

  /// Null if no file with these settings is small enough.
  std::shared_ptr<const Features> features(const Hyperparameters& settings);

  /// Narrows the settings until the tables get at least half of the file, or can be no narrower. Throws,
  /// naming the smallest size, if they do not fit even then.
  Hyperparameters narrowed(Hyperparameters settings, bool may_change_block);

 private:
  std::shared_ptr<const Features> features_within(const Hyperparameters& settings, int64_t table_bytes);

  Target& target_;
  const Objective& objective_;
  int64_t max_bytes_;
  mediapipe::AppDescription description_;
};

}  // namespace textlite::train

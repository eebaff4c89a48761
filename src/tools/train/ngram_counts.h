#pragma once

#include "tools/train/features.h"

namespace textlite::train {

/// How the training rows use one group's table.
struct TableCounts {
  /// Each id's row, for a pruned table.
  std::vector<int16_t> index;
  /// For each row: how often it is read, and how fast it learns, where 1 is the mean over all reads.
  std::vector<float> uses;
  std::vector<float> rates;
};

struct NGramCounts {
  std::shared_ptr<const Features> features;
  std::vector<TableCounts> groups;
  /// The ids in a group, for the mean text.
  float mean_count = 1;
};

/// An n-gram learns faster the rarer it is, and the more unevenly it is spread over the labels. A pruned
/// table keeps the n-grams that would learn most.
NGramCounts count_ngrams(std::shared_ptr<const Features> features, const Corpus& corpus, const Rows& rows,
                         ThreadPool& threads);

}  // namespace textlite::train

#pragma once

#include <functional>

#include "tools/train/ngram_classifier.h"

namespace textlite::train {

/// How the training rows use one group's table.
struct TableCounts {
  /// Each id's row, for a pruned table.
  std::vector<int16_t> index;
  /// For each row: how often it is read, and how fast it learns, where 1 is the mean over all reads.
  std::vector<float> uses;
  std::vector<float> rates;
  /// The ids of the mean text.
  float mean_count = 1;
};

struct NGramCounts {
  std::shared_ptr<const Features> features;
  std::vector<TableCounts> groups;
};

/// An n-gram learns faster the rarer it is, and the more unevenly it is spread over the labels. A pruned
/// table keeps the n-grams that would learn most.
std::shared_ptr<const NGramCounts> count_ngrams(std::shared_ptr<const Features> features,
                                                const Corpus& corpus, const Rows& rows, ThreadPool& threads);

struct FitSettings {
  /// The floats in a table's row; a multiple of 4.
  int32_t width = 4;
  int epochs = 1;
  /// About how far one text moves its own logits. It falls to 0 as the fit goes on.
  float rate = 0.2F;
  /// The share of a text's n-grams that each showing hides.
  float dropout = 0;

  bool operator==(const FitSettings&) const = default;
};

struct FitContext {
  const Objective& objective;
  ThreadPool& threads;
  Reporter& reporter;
  uint64_t seed = 0;
  /// The name of the progress bar.
  std::string step;
};

/// An n-gram classifier whose tables are still floats.
struct Fitted {
  std::shared_ptr<const NGramCounts> counts;
  int32_t width = 0;
  std::vector<std::shared_ptr<float>> tables;
  LinearLayer head;

  NGramClassifier encode(int32_t block, ThreadPool& threads) const;
};

/// Stochastic gradient descent in small batches. The threads share the groups, and no group's arithmetic
/// depends on which thread does it.
Fitted fit(std::shared_ptr<const NGramCounts> counts, const Rows& rows, const FitSettings& settings,
           const FitContext& context);

}  // namespace textlite::train

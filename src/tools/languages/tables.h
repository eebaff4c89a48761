#pragma once

#include <vector>

#include "device/base/reporter.h"
#include "device/base/thread_pool.h"
#include "device/graph/model_file.h"
#include "device/langid/word_tables.h"
#include "tools/languages/vocabulary.h"

// The steps that fill a model's tables, in order.

namespace textlite::languages {

using langid::WordTables;

/// A vector, unless `columns` is given.
template <typename T>
Tensor table_of(std::vector<T> values, int32_t columns = 0) {
  const auto count = static_cast<int32_t>(values.size());
  return {.shape = columns > 0 ? Shape{count / columns, columns} : Shape{count},
          .data = Bytes::own(std::move(values))};
}

/// Gives codes to as many of the commonest letters as suit a file of `max_bytes`. The classes are set
/// already.
void fill_letter_tables(const TrainingWords& vocabulary, int64_t max_bytes, WordTables& tables);

struct NetworkPlan {
  int32_t width = 0;
  /// The weights that a byte stands for.
  int32_t block = 0;
  int64_t rows = 0;
  int32_t epochs = 0;
};

/// Learns a word's class from its n-grams. `codes` has one for each of the vocabulary's letters.
void fill_network_tables(const TrainingWords& vocabulary, std::span<const uint16_t> codes,
                         const NetworkPlan& plan, train::Random& random, ThreadPool& threads,
                         Reporter& reporter, WordTables& tables);

inline constexpr int32_t kLexiconSlots = 8;
inline constexpr int32_t kLexiconBucketBytes = 3 * kLexiconSlots;

/// Corrects the network on the whole words where it is furthest from their frequencies, and they are
/// commonest.
void fill_lexicon_tables(const TrainingWords& vocabulary, std::span<const uint16_t> codes, int64_t buckets,
                         Reporter& reporter, WordTables& tables);

/// For each value of `code_scripts`, the code of a space after such a letter: 0, or that of kAnyVowelSign.
std::vector<int32_t> codes_of_spaces(const TrainingWords& vocabulary, const WordTables& tables);

/// The tables, in a graph that MediaPipe runs.
Graph word_graph_of(const WordTables& tables, const std::vector<int32_t>& space_codes, int32_t labels);

}  // namespace textlite::languages

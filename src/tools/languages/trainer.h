#pragma once

#include <string>

#include "tools/train/trainers.h"

namespace textlite::languages {

/// The graph alone takes half of this.
inline constexpr int64_t kSmallestIdentifierBytes = 48'000;

struct IdentifierSources {
  /// A folder of word lists, and a table of the languages' weights. Each may be empty.
  std::string word_lists;
  std::string priors;

  bool is_empty() const { return word_lists.empty() && priors.empty(); }
};

/// From sentences that are labelled with their languages. It adds to the corpus's names the lists' other
/// languages, and "und", for texts that have none.
train::Trained train_identifier(train::Corpus& corpus, const IdentifierSources& sources,
                                const train::SizeLimits& limits, ThreadPool& threads, uint64_t seed,
                                Reporter& reporter);

}  // namespace textlite::languages

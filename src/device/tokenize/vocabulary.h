#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "device/base/bytes.h"
#include "device/tokenize/spec.h"
#include "device/tokenize/trie.h"

namespace textlite::tokenize {

/// The large parts of a tokenizer, read in place. Their contents are checked as they are read, which keeps
/// loading quick. A symbol is a token or, from `token_count` up, a hidden symbol.
struct Vocabulary {
  int32_t token_count = 0;
  std::string_view spellings;
  std::span<const uint32_t> spelling_ends;
  std::span<const double> scores;
  /// Left, right and merged, for each rank.
  std::span<const int32_t> merges;

  /// Every symbol that the subword model may give.
  Trie trie;
  /// A hash table of ranks + 1.
  std::span<const uint32_t> merge_slots;
  double lowest_score = 0;

  struct Merge {
    uint32_t rank = 0;
    int32_t merged = -1;
  };

  /// Empty for a symbol that is not there.
  std::string_view spelling(int32_t symbol) const;
  Merge find_merge(int32_t left, int32_t right) const;
};

/// A verified tokenizer.
struct OpenTokenizer {
  /// Without the tokens, hidden symbols, scores and merges, which are in `vocabulary`.
  TokenizerSpec settings;
  Vocabulary vocabulary;
  std::vector<Bytes> storage;
};

OpenTokenizer open_tokenizer(const Bytes& serialized);

}  // namespace textlite::tokenize

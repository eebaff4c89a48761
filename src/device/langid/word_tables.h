#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "device/graph/graph.h"
#include "device/ngrams/ngram_hash.h"

// The constants of a language identifier that weighs words, and the hashes that index them. Both are part of
// the file format: docs/reference/formats.md.

namespace textlite::langid {

inline constexpr int32_t kLongestNGram = 5;
inline constexpr int32_t kMostCharacters = 2046;

/// A class is a language in one script, or a script's noise or names. A script's classes stand together. The
/// last code, script and class are for letters that the model does not know.
struct WordTables {
  /// A perfect hash of the letters' ids. A key is the id plus the letter's code; code 0 parts words.
  Tensor letter_shifts;
  Tensor letter_keys;
  Tensor code_scripts;

  /// For each length of n-gram: the factor of its last code, its number of rows, and its first row.
  Tensor factors;
  Tensor sizes;
  Tensor offsets;
  Tensor codes;
  Tensor codebook;
  /// From the sum of a word's rows to a logit for each class.
  Tensor weights;
  Tensor bias;

  /// Corrections for whole words, in buckets. A key is a fingerprint and an index into `boosts`.
  Tensor lexicon_keys;
  Tensor lexicon_classes;
  Tensor boosts;

  Tensor class_scripts;
  Tensor class_labels;
  /// A word's evidence for a class is its probability, plus the floor, plus the loans of all classes.
  Tensor loans;
  Tensor floors;
  Tensor priors;
  /// The mean log evidence of a word under which a text is more unlike the class than like it.
  Tensor doubt_levels;

  /// For each script: a word's log evidence for the classes of other scripts, and the words that a letter
  /// counts for, where there are no spaces.
  Tensor foreign_evidence;
  Tensor words_per_letter;

  /// A text's logits are its summed log evidence, times `temperature` * words ^ `exponent`.
  Tensor temperature;
  Tensor exponent;
  Tensor doubt_slope;
  /// The share of the scores that doubt may take.
  Tensor doubt_share;
};

/// How a member of WordTables stands in a graph.
struct WordTablePart {
  const char* name;
  DType type;
  Tensor WordTables::*member;
};
std::span<const WordTablePart> word_table_parts();

/// Nothing unless the graph has every part. Throws ErrorCode::Damaged if they do not fit each other.
std::optional<WordTables> find_word_tables(const Graph& graph, size_t labels);

/// From letters to codes.
class LetterCodes {
 public:
  /// The ids that MediaPipe's operator gives single letters.
  static ngrams::NGramHashOptions hash_options();
  static int32_t id_of(char32_t letter);

  /// Borrows the tables.
  explicit LetterCodes(const WordTables& tables);

  uint16_t code_of(char32_t letter) const {
    return letter < early_.size() ? early_[letter] : look_up(letter);
  }

 private:
  uint16_t look_up(char32_t letter) const;

  std::span<const int32_t> shifts_;
  std::span<const int32_t> keys_;
  int32_t unknown_;
  std::array<uint16_t, 0x700> early_{};
};

/// The upper half count only for a word that is the whole text. The ends of both halves add nothing.
inline constexpr int32_t kBoostLevels = 32;
inline constexpr int32_t kFingerprints = 2048;
/// A word's two hashes are sums over its trigrams of (trigram mod first) ^ 2 mod second.
inline constexpr std::array<int32_t, 2> kFirstModuli = {46337, 46327};
inline constexpr std::array<int32_t, 2> kSecondModuli = {1000003, 999983};

struct HashedWord {
  /// Of the n-grams of the word between two gaps.
  std::vector<int32_t> rows;
  /// For the lexicon's bucket, and for the fingerprint.
  std::array<uint32_t, 2> hashes{};

  void hash(std::span<const uint16_t> codes, const WordTables& tables);
  uint32_t bucket(int32_t buckets) const { return hashes[0] % buckets; }
  int32_t first_key() const {
    return static_cast<int32_t>(hashes[1] % kFingerprints) * kBoostLevels + INT16_MIN;
  }
};

}  // namespace textlite::langid

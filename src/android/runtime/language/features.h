#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "device/ngrams/matrix.h"

// From a text to weighted rows of the embedding tables: words, hashed character n-grams and scripts.

namespace textlite::android {

/// A text as the language identifier sees it: "^it$^s$^me$" for "It's me!". Only ASCII that is not a letter
/// separates words, and broken UTF-8 is taken as it comes. Reuse one, and it stops allocating.
class Words {
 public:
  /// Throws ErrorCode::TooLarge past 256 MiB.
  void split(std::string_view text, bool lower_case);

  /// Four more bytes may be read after any character.
  const char* bytes() const { return bytes_.data(); }
  size_t letter_bytes() const { return starts_[word_starts_.back()] - 2 * count(); }
  size_t count() const { return word_starts_.size() - 1; }
  size_t character_count() const { return word_starts_.back(); }

  /// Where each character of a word starts in `bytes`, '^' and '$' included, and then where the word ends.
  std::span<const uint32_t> boundaries(size_t word) const {
    return std::span(starts_).subspan(word_starts_[word], word_starts_[word + 1] - word_starts_[word] + 1);
  }

 private:
  std::vector<char> bytes_;
  std::vector<uint32_t> starts_;
  std::vector<uint32_t> word_starts_;  // indexes of `starts_`
};

/// The payload bits of a character of 1 to 4 bytes, valid or not.
inline char32_t payload_of(std::string_view character) {
  constexpr uint8_t kLeadMasks[] = {0, 0xFF, 0x1F, 0x0F, 0x07};
  char32_t code_point = character[0] & kLeadMasks[character.size()];
  for (const char byte : character.substr(1)) code_point = code_point << 6 | (byte & 0x3F);
  return code_point;
}

/// One way of turning words into weighted rows of an embedding table.
struct LanguageFeature {
  enum class Kind { Ngrams, Scripts, FewScripts };

  Kind kind = Kind::Ngrams;
  /// Its rows are those below this number.
  int32_t rows = 0;
  int32_t ngram_size = 0;

  /// "3-grams", "scripts"
  std::string name() const;
};

/// Reads a model's description of its features, and returns those of each table. Throws
/// ErrorCode::Unsupported, with its name, for a feature or an argument that is not implemented.
std::vector<std::vector<LanguageFeature>> parse_features(std::string_view description);

/// Counts features. Reuse one, and it stops allocating.
class FeatureCounter {
 public:
  /// Gives each row that occurs, with its share of the occurrences, in the order that Android adds them.
  void count(const LanguageFeature& feature, const Words& words, std::vector<ngrams::WeightedRow>& rows);

 private:
  std::vector<uint32_t> counts_;  // all zero between calls
  std::vector<int32_t> seen_;
};

}  // namespace textlite::android

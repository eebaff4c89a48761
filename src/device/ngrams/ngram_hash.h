#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace textlite::ngrams {

/// The lower case of a letter, or 0 for any other character, by the Unicode 6 tables of NGramHash.
char32_t ngram_lower_letter(char32_t character);

struct NGramHashOptions {
  uint64_t seed = 0;
  /// Characters in each group's n-grams, and the buckets that they hash to.
  std::vector<int32_t> ngram_lengths;
  std::vector<int32_t> vocab_sizes;
  /// The most tokens of a text, counting the marks at both ends.
  int32_t max_splits = 128;
  bool lowercase_input = true;
};

/// A text as NGramHash sees it: "^", each letter, a space for every other character, and "$".
struct NGramTokens {
  const char* bytes = nullptr;
  /// Where each token starts in `bytes`, and then where the last ends.
  const uint32_t* starts = nullptr;
  int32_t count = 0;

  std::string_view text() const { return {bytes, starts[count]}; }
};

/// MediaPipe's NGramHash operator. Safe to share between threads; it allocates nothing for a text.
class NGramHash {
 public:
  /// Throws ErrorCode::Damaged for options that MediaPipe refuses or that make no sense.
  explicit NGramHash(NGramHashOptions options);

  const NGramHashOptions& options() const { return options_; }
  int32_t groups() const { return static_cast<int32_t>(options_.ngram_lengths.size()); }

  size_t max_tokens(std::string_view text) const;
  size_t scratch_bytes(std::string_view text) const;
  /// The result lives in `scratch`, which is aligned for uint32_t.
  NGramTokens split(std::string_view text, void* scratch) const;

  /// Writes a group's `tokens.count` ids, each from 1 to its vocabulary size.
  void write_ids(const NGramTokens& tokens, int32_t group, int32_t* ids) const;

 private:
  NGramHashOptions options_;
};

}  // namespace textlite::ngrams

#pragma once

namespace textlite::ngrams {

/// The lower case of a letter, or 0 for any other character, by the Unicode 6 tables of MediaPipe's
/// NGramHash.
char32_t ngram_lower_letter(char32_t character);

}  // namespace textlite::ngrams

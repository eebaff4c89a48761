#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace textlite::search {

/// One of the languages that Snowball stems. The numbers are part of the file format.
using StemLanguage = uint8_t;
inline constexpr StemLanguage kNoStemming = 0;
inline constexpr StemLanguage kEnglish = 1;
inline constexpr StemLanguage kLanguageCount = 29;
/// As a setting: each document's own.
inline constexpr StemLanguage kAnyLanguage = 255;

/// A bit for each language.
using LanguageSet = uint32_t;
constexpr bool has_language(LanguageSet set, StemLanguage language) { return (set >> language & 1) != 0; }

/// From "de", "pt-BR", "German", "none", or "auto" and "" for kAnyLanguage. Throws for any other.
StemLanguage language_named(std::string_view name);
const char* code_of(StemLanguage language);
const char* snowball_name_of(StemLanguage language);

/// The languages in which the word is one like "the" or "und".
LanguageSet languages_of_function_word(std::string_view word);

inline constexpr size_t kLanguageSampleBytes = 2000;

/// For each language, how many different function words of it the start of the text has.
using LanguageCounts = std::array<uint32_t, kLanguageCount>;
LanguageCounts count_function_words(std::string_view text);

/// Tells each document's language by its function words, since an app may leave the language model out. A
/// wrong guess costs only the stemming: a query is stemmed in every language of the index.
class LanguageGuesser {
 public:
  /// A text with too few such words gets the commonest language so far, which starts as `usual`.
  explicit LanguageGuesser(StemLanguage usual = kEnglish, uint32_t documents = 0) : usual_(usual) {
    votes_[usual] = documents;
  }

  StemLanguage guess(std::string_view text);

 private:
  StemLanguage usual_;
  LanguageCounts votes_{};
};

}  // namespace textlite::search

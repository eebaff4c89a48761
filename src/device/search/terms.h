#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "device/search/languages.h"
#include "device/search/words.h"

struct sb_stemmer;

namespace textlite::search {

/// Names the rules by which texts become terms. It changes with words.cpp and with Snowball's major version.
uint32_t analysis_version();

/// What a keyword is filed under. Each term is a language's number and a stem without accents.
struct KeywordTerms {
  std::string term;
  /// Where the word gets another stem if it is typed without its accents, that one. Otherwise empty.
  std::string unaccented;
};

/// One caller at a time.
class TermMaker {
 public:
  /// The result lasts until the next call.
  const KeywordTerms& terms_of(const Keyword& word, StemLanguage language);

 private:
  struct Remembered {
    std::string word;
    StemLanguage language = kAnyLanguage;
    KeywordTerms terms;
  };

  std::string stem(std::string_view word, StemLanguage language);

  std::array<std::shared_ptr<sb_stemmer>, kLanguageCount> stemmers_;
  /// By the word's hash. It grows with use, so that a query pays little for it.
  std::vector<Remembered> remembered_{1};
  size_t misses_ = 0;
};

}  // namespace textlite::search

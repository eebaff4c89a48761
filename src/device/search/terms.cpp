#include "device/search/terms.h"

#include <libstemmer.h>

#include <new>

#include "device/base/error.h"
#include "device/search/format.h"

namespace textlite::search {

uint32_t analysis_version() {
  constexpr uint32_t kRules = 1;
  // The library does not tell its version. Version 3 changed many stems, and added this stemmer.
  uint32_t snowball = 2;
  for (const char** name = sb_stemmer_list(); *name != nullptr; ++name) {
    if (std::string_view(*name) == "dutch_porter") snowball = 3;
  }
  return kRules << 8 | snowball;
}

std::string TermMaker::stem(std::string_view word, StemLanguage language) {
  if (language == kNoStemming) return std::string(word);
  std::shared_ptr<sb_stemmer>& stemmer = stemmers_[language];
  if (!stemmer) {
    sb_stemmer* made = sb_stemmer_new(snowball_name_of(language), "UTF_8");
    if (made == nullptr) {
      fail(ErrorCode::Unsupported, "this build has no stemmer for {}; build with Snowball 2.2 or later",
           snowball_name_of(language));
    }
    stemmer.reset(made, sb_stemmer_delete);
  }
  const sb_symbol* stemmed = sb_stemmer_stem(stemmer.get(), reinterpret_cast<const sb_symbol*>(word.data()),
                                             static_cast<int>(word.size()));
  if (stemmed == nullptr) throw std::bad_alloc();
  const int length = sb_stemmer_length(stemmer.get());
  return std::string(length > 0 ? bytes_of_values(stemmed, length) : word);
}

const KeywordTerms& TermMaker::terms_of(const Keyword& word, StemLanguage language) {
  constexpr size_t kMostRemembered = 1 << 14;
  if (word.is_literal) language = kNoStemming;
  if (misses_ > 2 * remembered_.size() && remembered_.size() < kMostRemembered)
    remembered_.resize(4 * remembered_.size());
  Remembered& slot = remembered_[hash_bytes(word.text) & (remembered_.size() - 1)];
  if (slot.language == language && slot.word == word.text) return slot.terms;

  ++misses_;
  const auto term_of = [&](std::string_view spelling) {
    return static_cast<char>(language) + without_accents(stem(spelling, language));
  };
  KeywordTerms terms{term_of(word.text)};
  if (const std::string plain = without_accents(word.text); plain != word.text) {
    if (std::string other = term_of(plain); other != terms.term) terms.unaccented = std::move(other);
  }
  slot = {std::string(word.text), language, std::move(terms)};
  return slot.terms;
}

}  // namespace textlite::search

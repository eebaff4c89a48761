#include "device/langid/words.h"

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/langid/clutter.h"
#include "device/ngrams/ngram_hash.h"
#include "device/tokenize/unicode.h"

namespace textlite::langid {
namespace {

using tokenize::CharClass;

/// Latin, Greek and Cyrillic are one kind, since they lend each other letters within a word.
enum class Writing { None, Mark, Alphabet, HanAndKana, Hangul, Other };

constexpr size_t kLongestWord = 2048;
constexpr char32_t kSoftHyphen = 0xAD;
constexpr char32_t kJoiner = 0x200D;
constexpr char32_t kTatweel = 0x640;

bool is_within(char32_t c, char32_t first, char32_t last) { return c >= first && c <= last; }

bool is_any_letter(char32_t c) {
  return ngrams::ngram_lower_letter(c) != 0 || tokenize::is_in(CharClass::Letter, c);
}

Writing writing_of(char32_t c) {
  if (c < 0x80) return is_within(c | 0x20, 'a', 'z') ? Writing::Alphabet : Writing::None;
  if (c == kSoftHyphen || c == kJoiner || c == kTatweel) return Writing::Mark;
  if (is_within(c, 0x24B6, 0x24E9) || is_within(c, 0x1F130, 0x1F149)) return Writing::Alphabet;  // enclosed
  if (!is_any_letter(c)) return tokenize::is_in(CharClass::Mark, c) ? Writing::Mark : Writing::None;
  if (c < 0x530) return kApostrophes.find(c) < kApostrophes.size() ? Writing::None : Writing::Alphabet;
  if (is_within(c, 0x1100, 0x11FF) || is_within(c, 0x3131, 0x318E) || is_within(c, 0xAC00, 0xD7FF) ||
      is_within(c, 0xFFA0, 0xFFDC))
    return Writing::Hangul;
  if (is_within(c, 0x3005, 0x9FFF) || is_within(c, 0xFF66, 0xFF9F) || tokenize::is_ideograph(c))
    return Writing::HanAndKana;
  const bool is_alphabet = is_within(c, 0x1D00, 0x2C7F) || is_within(c, 0xA720, 0xA7FF) ||
                           is_within(c, 0xFB00, 0xFB06) || is_within(c, 0xFF21, 0xFF5A) ||
                           is_within(c, 0x1D400, 0x1D7CB);
  return is_alphabet ? Writing::Alphabet : Writing::Other;
}

/// A quick check, for the commonest letters.
bool is_surely_nfkc(char32_t c) {
  return c < 0x80 || is_within(c, 0xC0, 0x131) || is_within(c, 0x141, 0x148) || is_within(c, 0x14A, 0x17E) ||
         is_within(c, 0x400, 0x481) || is_within(c, 0x4E00, 0x9FFF) || is_within(c, 0xAC00, 0xD7A3) ||
         is_within(c, 0x3041, 0x3096) || is_within(c, 0x30A1, 0x30FC) ||
         (ngrams::ngram_lower_letter(c) != 0 && !is_within(c, 0x1160, 0x11FF) &&
          !tokenize::is_in(CharClass::InNormalForms, c));
}

/// The marks of India's and South-East Asia's scripts spell vowels. Others, as in Arabic, are optional.
void append_letter(char32_t c, std::u32string& letters) {
  if (const char32_t lower = ngrams::ngram_lower_letter(c); lower != 0) {
    if (c != kTatweel) letters += lower;
  } else if (is_within(c, 0x900, 0x1AAF) || tokenize::is_in(CharClass::Letter, c)) {
    letters += tokenize::to_lower(c);
  }
}

void append_letters(std::string_view word, std::u32string& letters) {
  const size_t earlier = letters.size();
  for (size_t at = 0; at < word.size();) {
    const char32_t c = utf8::next(word, at);
    if (is_surely_nfkc(c)) {
      append_letter(c, letters);
      continue;
    }
    letters.resize(earlier);
    std::vector<tokenize::Replacement> parts = tokenize::decompose(word, true);
    tokenize::compose(parts);
    for (const tokenize::Replacement& part : parts) append_letter(part.character, letters);
    return;
  }
}

bool is_stretched(std::u32string_view letters) {
  for (size_t i = 2; i < letters.size(); ++i) {
    if (letters[i] == letters[i - 1] && letters[i] == letters[i - 2])
      return letters.find_first_not_of(letters[i]) < letters.size();
  }
  return false;
}

/// Adds the words from `at` to the end of `text`.
void add_words(std::string_view text, size_t at, TextWords& words) {
  while (at < text.size()) {
    const size_t start = at;
    at = end_of_word(text, start);
    if (at == start) {
      utf8::next(text, at);
      continue;
    }
    const size_t first = words.letters.size();
    append_letters(text.substr(start, at - start), words.letters);
    const auto letters = std::u32string_view(words.letters).substr(first);
    if (letters.empty()) continue;
    words.list.push_back({{static_cast<uint32_t>(start), static_cast<uint32_t>(at)},
                          static_cast<uint32_t>(first),
                          static_cast<uint32_t>(letters.size()),
                          is_stretched(letters)});
  }
}

void read_between_clutter(std::string_view text, size_t characters_left, TextWords& words) {
  words.is_cut = false;
  size_t at = 0;
  for (size_t next = 0; next <= words.clutter.size() && !words.is_cut; ++next) {
    const bool is_last = next == words.clutter.size();
    const size_t limit = is_last ? text.size() : words.clutter[next].begin;
    size_t end = characters_left >= text.size() ? limit : at;
    for (; end < limit && characters_left > 0; --characters_left) utf8::next(text, end);
    words.is_cut = end < limit;
    add_words(text.substr(0, end), at, words);
    if (!is_last) at = words.clutter[next].end;
  }
}

}  // namespace

bool is_in_word(char32_t character) { return writing_of(character) != Writing::None; }

bool is_one_writing(char32_t left, char32_t right) { return writing_of(left) == writing_of(right); }

size_t end_of_word(std::string_view text, size_t at) {
  Writing own = Writing::None;
  for (size_t next = at, length = 0; at < text.size() && length < kLongestWord; at = next, ++length) {
    const Writing writing = writing_of(utf8::next(text, next));
    if (own == Writing::None && writing != Writing::Mark) own = writing;
    if (own == Writing::None || (writing != own && writing != Writing::Mark)) break;
  }
  return at;
}

void TextWords::read(std::string_view text, size_t most_characters) {
  if (text.size() > kMaxTextBytes)
    fail(ErrorCode::TooLarge, "a text is past the limit of {} MiB; give it in parts", kMaxTextBytes >> 20);
  list.clear();
  letters.clear();
  for (const bool with_markup : {true, false}) {
    find_clutter(text, with_markup, clutter);
    read_between_clutter(text, most_characters, *this);
    if (!list.empty()) break;
  }
}

}  // namespace textlite::langid

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "device/tokenize/encoding.h"

namespace textlite::langid {

/// Modifier letters that are typed in place of an apostrophe, and so part words as it does.
inline constexpr std::u32string_view kApostrophes = U"\u02B9\u02BB\u02BC\u02BD\u02BE\u02BF\u02C8";

/// A letter or a combining mark.
bool is_in_word(char32_t character);

/// Whether two letters may stand in one word.
bool is_one_writing(char32_t left, char32_t right);

/// Where the word that starts at `at` ends: at anything but a letter, or where the kind of writing changes.
size_t end_of_word(std::string_view text, size_t at);

/// A run of letters. Where a script has no spaces, that is a whole clause.
struct Word {
  TextSpan span;
  /// In `Words::letters`.
  uint32_t first = 0;
  uint32_t count = 0;
  /// It has a letter three times running, among others: "sooo".
  bool is_stretched = false;
};

/// The words of a text, without its clutter. Reuse one, and little is allocated.
struct TextWords {
  std::vector<Word> list;
  /// In lower case and in Unicode's NFKC. Of the marks that stay apart, only vowel signs are kept.
  std::u32string letters;
  /// What was left out. Hashtags and markup are read where a text has no other words.
  std::vector<TextSpan> clutter;
  bool is_cut = false;

  /// Reads no more than `most_characters`, not counting clutter.
  void read(std::string_view text, size_t most_characters = SIZE_MAX);
  std::u32string_view letters_of(const Word& word) const { return {&letters[word.first], word.count}; }
};

}  // namespace textlite::langid

#pragma once

#include <string_view>

namespace textlite::languages {

/// A script goes by its first character. Han, kana and bopomofo are one.
using Script = char32_t;

inline constexpr Script kLatin = 0;
inline constexpr Script kHan = 0x3005;

Script script_of(char32_t letter);
/// That of most letters.
Script script_of(std::u32string_view word);

/// The words that a letter counts for where a script has no spaces between them, and otherwise 0.
float words_per_letter(Script script);

}  // namespace textlite::languages

#pragma once

#include <string>
#include <string_view>

#include "device/base/function_ref.h"

namespace textlite::search {

/// A longer word counts by its first bytes.
inline constexpr size_t kMaxWordBytes = 64;

struct Keyword {
  /// In lower case and NFKC.
  std::string_view text;
  /// No stemmer may shorten it: it has a digit or a sign, or is from a script without spaces.
  bool is_literal = false;
  /// The parts of a code such as XK-4921, put together. Each part came before it too.
  bool is_joined = false;
  /// It was written as "IT" or "WHO" is.
  bool is_acronym = false;
};

/// Scripts that have no spaces between words give each pair of neighbouring characters, and each ideograph or
/// Korean syllable.
void for_each_keyword(std::string_view text, FunctionRef<void(const Keyword&)> receive);

/// As it is typed on a keyboard without accents.
std::string without_accents(std::string_view word);

}  // namespace textlite::search

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace textlite::utf8 {

inline constexpr char32_t kReplacement = 0xFFFD;

char32_t next_beyond_ascii(std::string_view text, size_t& position);

/// Decodes the code point at `position` and steps past it. An invalid byte reads as U+FFFD.
inline char32_t next(std::string_view text, size_t& position) {
  const auto lead = static_cast<unsigned char>(text[position]);
  if (lead >= 0x80) return next_beyond_ascii(text, position);
  ++position;
  return lead;
}

void append(std::string& text, char32_t code_point);

/// The offset of the first byte that is not valid UTF-8, or npos.
size_t find_invalid(std::string_view text);

size_t count_code_points(std::string_view text);

/// Unicode case folding, for names that match in any letter case.
std::string fold_case(std::string_view text);

}  // namespace textlite::utf8

#include "device/base/utf8.h"

#include <utf8proc.h>

#include <array>

namespace textlite::utf8 {

char32_t next_beyond_ascii(std::string_view text, size_t& position) {
  utf8proc_int32_t code_point = 0;
  const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()) + position,
                                       static_cast<utf8proc_ssize_t>(text.size() - position), &code_point);
  position += length > 0 ? length : 1;
  return length > 0 ? code_point : kReplacement;
}

void append(std::string& text, char32_t code_point) {
  std::array<utf8proc_uint8_t, 4> encoded{};
  const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code_point), encoded.data());
  text.append(reinterpret_cast<const char*>(encoded.data()), length);
}

size_t find_invalid(std::string_view text) {
  for (size_t position = 0; position < text.size();) {
    const size_t start = position;
    // A real U+FFFD takes three bytes.
    if (next(text, position) == kReplacement && position == start + 1) return start;
  }
  return std::string_view::npos;
}

size_t count_code_points(std::string_view text) {
  size_t count = 0;
  for (size_t position = 0; position < text.size(); ++count) next(text, position);
  return count;
}

std::string fold_case(std::string_view text) {
  std::string folded;
  for (size_t position = 0; position < text.size();) {
    const auto code_point = static_cast<utf8proc_int32_t>(next(text, position));
    append(folded, utf8proc_tolower(utf8proc_toupper(code_point)));
  }
  return folded;
}

}  // namespace textlite::utf8

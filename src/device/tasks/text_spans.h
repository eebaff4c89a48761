#pragma once

#include <string_view>

#include "device/tokenize/encoding.h"

namespace textlite {

inline std::string_view text_in(std::string_view text, TextSpan span) {
  return text.substr(span.begin, span.end - span.begin);
}

/// What Python's `str.isspace` accepts.
bool is_white_space(char32_t code);

/// The part of the span that lies in the text, without white space at its ends.
TextSpan trim_span(std::string_view text, TextSpan span);

std::string_view trim_white_space(std::string_view text);

}  // namespace textlite

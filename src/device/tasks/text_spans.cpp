#include "device/tasks/text_spans.h"

#include <utf8proc.h>

#include <algorithm>

#include "device/base/utf8.h"

namespace textlite {

bool is_white_space(char32_t code) {
  const utf8proc_property_t& property = *utf8proc_get_property(code);
  return property.category == UTF8PROC_CATEGORY_ZS || property.bidi_class == UTF8PROC_BIDI_CLASS_WS ||
         property.bidi_class == UTF8PROC_BIDI_CLASS_B || property.bidi_class == UTF8PROC_BIDI_CLASS_S;
}

TextSpan trim_span(std::string_view text, TextSpan span) {
  text = text.substr(0, span.end);
  const auto end = static_cast<uint32_t>(text.size());
  TextSpan trimmed{end, end};
  for (size_t position = span.begin; position < end;) {
    const size_t start = position;
    if (is_white_space(utf8::next(text, position))) continue;
    trimmed = {std::min<uint32_t>(trimmed.begin, start), static_cast<uint32_t>(position)};
  }
  return trimmed;
}

std::string_view trim_white_space(std::string_view text) {
  return text_in(text, trim_span(text, {0, static_cast<uint32_t>(text.size())}));
}

}  // namespace textlite

#include "device/tasks/text_spans.h"

#include <utf8proc.h>

#include <algorithm>

#include "device/base/utf8.h"
#include "device/tokenize/unicode.h"

namespace textlite {
namespace {

constexpr std::u32string_view kClosers = U"\"')]»’”」』）";
/// No space need follow these.
constexpr std::u32string_view kIdeographicStops = U"。！？";
constexpr std::u32string_view kOtherStops = U"!?…।॥؟۔։።။";

bool is_one_of(std::u32string_view characters, char32_t code) {
  return characters.find(code) != std::u32string_view::npos;
}

utf8proc_category_t category_at(std::string_view text, size_t position) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(utf8::next(text, position)));
}

/// "Dr", "U.S", "vs", or "etc" before a small letter. No list is needed, in any language.
bool may_be_abbreviation(std::string_view word, bool before_lower_case) {
  word.remove_prefix(std::min(word.find_first_not_of("\"'(["), word.size()));
  if (word.empty()) return false;
  const size_t length = utf8::count_code_points(word);
  return length <= 2 || word.find('.') != std::string_view::npos ||
         (length <= 4 && (before_lower_case || category_at(word, 0) == UTF8PROC_CATEGORY_LU));
}

bool ends_sentence(std::string_view word, bool before_lower_case) {
  size_t end = word.size();
  char32_t last = tokenize::previous(word, end);
  while (end > 0 && is_one_of(kClosers, last)) last = tokenize::previous(word, end);
  if (last == '.') return !may_be_abbreviation(word.substr(0, end), before_lower_case);
  return is_one_of(kIdeographicStops, last) || (is_one_of(kOtherStops, last) && !before_lower_case);
}

/// A word ends at white space, or after an ideographic stop and what closes with it.
size_t end_of_word(std::string_view text, size_t position) {
  for (bool stopped = false; position < text.size();) {
    size_t next = position;
    const char32_t code = utf8::next(text, next);
    const bool stops = code >= 0x80 && is_one_of(kIdeographicStops, code);
    if (tokenize::is_whitespace(code) || (stopped && !stops && !is_one_of(kClosers, code))) break;
    stopped |= stops;
    position = next;
  }
  return position;
}

}  // namespace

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

size_t count_line_breaks(std::string_view text) {
  size_t count = 0;
  for (size_t position = 0; position < text.size();) {
    const bool is_first_half = text.substr(position).starts_with("\r\n");
    count += is_one_of(U"\n\v\f\r\x85\u2028\u2029", utf8::next(text, position)) && !is_first_half;
  }
  return count;
}

size_t next_sentence(std::string_view text, size_t begin, bool within_lines) {
  for (size_t word = tokenize::skip_whitespace(text, begin);;) {
    const size_t end = end_of_word(text, word);
    const size_t next = tokenize::skip_whitespace(text, end);
    if (next == text.size()) return next;
    const bool before_lower_case = category_at(text, next) == UTF8PROC_CATEGORY_LL;
    const size_t breaks = count_line_breaks(text.substr(end, next - end));
    if (breaks > (before_lower_case ? 1 : 0)) return next;
    if ((within_lines || breaks > 0) && ends_sentence(text.substr(word, end - word), before_lower_case))
      return next;
    word = next;
  }
}

}  // namespace textlite

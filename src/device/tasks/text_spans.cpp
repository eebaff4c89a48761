#include "device/tasks/text_spans.h"

#include <utf8proc.h>

#include <algorithm>
#include <span>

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

/// The last character before any closing quotes and brackets. `end` moves to its start.
char32_t last_unclosed(std::string_view text, size_t& end) {
  char32_t last = tokenize::previous(text, end);
  while (end > 0 && is_one_of(kClosers, last)) last = tokenize::previous(text, end);
  return last;
}

bool ends_sentence(std::string_view word, bool before_lower_case) {
  size_t end = word.size();
  const char32_t last = last_unclosed(word, end);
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

/// A line that is not blank.
struct TypedLine {
  /// Without its indentation and the marks that quote an e-mail.
  std::string_view words;
  size_t columns;
  ptrdiff_t quote_depth;

  bool has_stop() const {
    size_t end = words.size();
    const char32_t last = last_unclosed(words, end);
    return last == '.' || last == ':' || is_one_of(kOtherStops, last);
  }

  /// A bullet, a number such as "2." or "b)", a heading's mark or a table's bar.
  bool starts_item() const {
    const std::string_view first = words.substr(0, words.find_first_of(" \t"));
    const bool is_number =
        first.size() <= 3 && first.size() > 1 &&
        (first.back() == ')' || (first.back() == '.' && first[0] >= '0' && first[0] <= '9'));
    return is_number || is_markup() || first == "-" || first == "*" || first == "+" || first == "•";
  }
  bool is_markup() const { return words[0] == '#' || words[0] == '|' || words.find('\t') != words.npos; }
};

/// Whether the next line's first word had no room on this one. The longest line nearby shows the width.
bool is_full(std::span<const TypedLine> lines, size_t index) {
  // From narrow e-mail to a line printer.
  constexpr size_t kNarrowest = 60;
  constexpr size_t kWidest = 132;
  constexpr size_t kNeighbours = 3;
  size_t width = kNarrowest;
  for (const TypedLine& near : lines.first(std::min(index + kNeighbours + 1, lines.size()))
                                   .subspan(index - std::min(index, kNeighbours))) {
    if (near.words.find(' ') != std::string_view::npos)
      width = std::max(width, near.columns);  // a URL overhangs
  }
  const TypedLine& line = lines[index];
  const TypedLine& next = lines[index + 1];
  if (width > kWidest || 2 * line.columns < width || line.words.find(' ') == std::string_view::npos)
    return false;
  if (line.is_markup() || next.starts_item() || next.quote_depth != line.quote_depth) return false;
  // People who wrap by hand, and programs that even out the lines, break a little early.
  const size_t word = utf8::count_code_points(next.words.substr(0, next.words.find(' ')));
  return line.columns + 1 + word > width - width / 8;
}

/// Whether full lines, with the one after them, are prose: it breaks within sentences, and ends with one. Any
/// list has a longest line, so a single one proves less.
bool is_wrapped(std::span<const TypedLine> lines, bool stand_alone) {
  const auto full = lines.first(lines.size() - 1);
  if (2 * std::ranges::count_if(full, &TypedLine::has_stop) > std::ssize(full)) return false;
  if (full.size() == 1 && !stand_alone && category_at(lines[1].words, 0) != UTF8PROC_CATEGORY_LL)
    return false;
  const auto holds_stop = [](const TypedLine& line) {
    return line.words.find(". ") != std::string_view::npos;
  };
  return lines.back().has_stop() || (full.size() > 2 && std::ranges::any_of(lines, holds_stop));
}

/// The lines from `position` to the next blank one, which `position` then follows.
std::vector<TypedLine> next_paragraph(std::string_view text, size_t& position) {
  std::vector<TypedLine> lines;
  while (position < text.size()) {
    std::string_view line = text.substr(position, text.find('\n', position) - position);
    position += line.size() + 1;
    line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
    const size_t margin = line.find_first_not_of(" \t>");
    if (margin == std::string_view::npos) break;
    lines.push_back({line.substr(margin), utf8::count_code_points(line),
                     std::ranges::count(line.substr(0, margin), '>')});
  }
  return lines;
}

}  // namespace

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

std::string unwrap(std::string_view text, std::vector<LineJoin>& joins) {
  std::string joined;
  size_t copied = 0;
  for (size_t position = 0; position < text.size();) {
    const std::vector<TypedLine> lines = next_paragraph(text, position);
    for (size_t first = 0, last = 0; first < lines.size(); first = ++last) {
      while (last + 1 < lines.size() && is_full(lines, last)) ++last;
      const size_t count = last + 1 - first;
      if (count == 1 || !is_wrapped({&lines[first], count}, count == lines.size())) continue;
      for (size_t index = first; index < last; ++index) {
        const std::string_view words = lines[index].words;
        joined.append(text.data() + copied, words.data() + words.size());
        if (!words.ends_with('-') || words.ends_with(" -")) joined += ' ';  // "Jean-" goes on with "Luc"
        copied = lines[index + 1].words.data() - text.data();
        joins.push_back(
            {static_cast<uint32_t>(joined.size()), static_cast<uint32_t>(copied - joined.size())});
      }
    }
  }
  joined.append(text.substr(copied));
  return joined;
}

TextSpan before_unwrapping(TextSpan span, const std::vector<LineJoin>& joins) {
  const auto dropped_before = [&](uint32_t position) {
    const auto after = std::ranges::upper_bound(joins, position, {}, &LineJoin::position);
    return after == joins.begin() ? 0 : std::prev(after)->bytes_dropped;
  };
  return {span.begin + dropped_before(span.begin),
          span.end + dropped_before(std::max(span.end, span.begin + 1) - 1)};
}

}  // namespace textlite

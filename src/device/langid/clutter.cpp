#include "device/langid/clutter.h"

#include <algorithm>
#include <string>

#include "device/base/utf8.h"
#include "device/langid/words.h"
#include "device/tokenize/unicode.h"

namespace textlite::langid {
namespace {

bool is_ascii_graphic(char c) { return c > ' ' && c < 0x7F; }
bool is_ascii_letter(char c) { return static_cast<uint8_t>((c | 0x20) - 'a') < 26; }
bool is_ascii_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_name(char c) { return is_ascii_letter(c) || is_ascii_digit(c) || c == '_'; }

bool is_address(std::string_view word) {
  const size_t mark =
      std::ranges::find_if(word, [](char c) { return c == '.' || c == ':' || c == '@'; }) - word.begin();
  if (mark >= word.size() - 1) return false;
  const std::string folded = utf8::fold_case(word);
  if (folded.find("://") != std::string::npos || folded.find("www.") != std::string::npos) return true;
  if (const size_t at = folded.find('@'); at != std::string::npos) {
    return at == 0 || folded.find('.', at) < folded.size() - 1;  // but not Spanish "amig@s"
  }
  for (size_t dot = folded.find('.', 1); dot != std::string::npos; dot = folded.find('.', dot + 1)) {
    const size_t end =
        std::find_if_not(folded.begin() + static_cast<ptrdiff_t>(dot) + 1, folded.end(), is_ascii_letter) -
        folded.begin();
    const std::string_view domain = std::string_view(folded).substr(dot + 1, end - dot - 1);
    if (domain == "com" || domain == "org" || domain == "net" || (domain.size() >= 2 && folded[end] == '/'))
      return true;
  }
  return false;
}

/// A key, a hash or a serial number: letters and digits take turns again and again.
bool is_code(std::string_view word) {
  int turns = 0;
  for (size_t i = 1; i < word.size(); ++i) {
    turns += (is_ascii_digit(word[i - 1]) && is_ascii_letter(word[i])) ||
             (is_ascii_letter(word[i - 1]) && is_ascii_digit(word[i]));
  }
  return turns >= 4;
}

size_t end_of_name(std::string_view text, size_t at) {
  while (at < text.size() && is_in_name(text[at])) ++at;
  return at;
}

/// Of the tag or user name after a '#' or '@', in any script.
size_t end_of_handle(std::string_view text, size_t at) {
  for (at = end_of_word(text, at); at < text.size() && is_in_name(text[at]);) {
    at = end_of_name(text, at);
    if (size_t next = at; at < text.size() && utf8::next(text, next) < 0x300) at = end_of_word(text, at);
  }
  return at;
}

/// Past the bracket that closes the one at `at`. 0 if another opens first, or none closes it.
size_t end_of_brackets(std::string_view text, size_t at, char closer) {
  const char brackets[] = {closer, text[at]};
  const size_t end = text.find_first_of({brackets, 2}, at + 1);
  return end < text.size() && text[end] == closer ? end + 1 : 0;
}

size_t end_of_html(std::string_view text, size_t at) {
  const char first = text[at + 1];
  const size_t end =
      is_ascii_letter(first) || first == '/' || first == '!' ? end_of_brackets(text, at, '>') : 0;
  const std::string_view name = text.substr(at + 1, end_of_name(text, at + 1) - at - 1);
  if (end == 0 || (name != "script" && name != "style")) return end;
  return std::min(text.find("</s", end), text.size());
}

/// Past the markup that starts at `at`, or 0 if none does.
size_t end_of_markup(std::string_view text, size_t at) {
  constexpr size_t kLongestBbCode = 5;
  if (at + 2 >= text.size()) return 0;
  const auto name_closed_by = [&](size_t start, char closer) {
    const size_t end = end_of_name(text, start);
    return end > start && end < text.size() && text[end] == closer ? end + 1 : 0;
  };
  switch (text[at]) {
    case '<':
      return end_of_html(text, at);
    case '&':
      return name_closed_by(at + 1 + (text[at + 1] == '#'), ';');
    case '{':
      return name_closed_by(at + 1, '}');
    case '[': {
      if (name_closed_by(at + 1, '=') != 0) return end_of_brackets(text, at, ']');
      const size_t start = at + 1 + (text[at + 1] == '/');
      const size_t end = name_closed_by(start, ']');
      return end <= start + kLongestBbCode + 1 ? end : 0;
    }
    case ':':
    case '`':
    case '#':
      break;
    default:
      return 0;
  }
  // After a letter, these are a colon, an apostrophe, and "C#" or the end of a Chinese topic.
  if (size_t before = at; at > 0 && is_in_word(tokenize::previous(text, before))) return 0;
  if (text[at] == ':') return name_closed_by(at + 1, ':');
  if (text[at] == '`') return text[at + 1] == '`' ? 0 : end_of_brackets(text, at, '`');
  return end_of_word(text, at + 1) > at + 1 ? end_of_handle(text, at + 1) : 0;
}

}  // namespace

void find_clutter(std::string_view text, bool with_markup, std::vector<TextSpan>& clutter) {
  clutter.clear();
  size_t judged = 0;
  for (size_t at = 0; at < text.size();) {
    size_t end = with_markup && !is_ascii_letter(text[at]) ? end_of_markup(text, at) : 0;
    if (end == 0 && at >= judged && is_ascii_graphic(text[at])) {
      // An address ends where ASCII does, since Chinese puts no space after one.
      for (judged = at + 1; judged < text.size() && is_ascii_graphic(text[judged]) && text[judged] != '<';)
        ++judged;
      const std::string_view word = text.substr(at, judged - at);
      if (is_address(word) || is_code(word)) end = judged;
      if (end != 0 && word[0] == '@' && is_ascii_letter(word[1]))
        end = std::max(end, end_of_handle(text, at + 1));
    }
    if (end != 0) clutter.push_back({static_cast<uint32_t>(at), static_cast<uint32_t>(end)});
    at = std::max(at + 1, end);
  }
}

}  // namespace textlite::langid

#include "device/tokenize/normal_forms.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "device/base/utf8.h"
#include "device/tokenize/unicode.h"

namespace textlite::tokenize {
namespace {

constexpr char32_t kNoComposite = 0xFFFFFFFF;

char32_t composite_of(char32_t starter, char32_t next) {
  if (next < 0x300) return kNoComposite;
  std::array pair{static_cast<utf8proc_int32_t>(starter), static_cast<utf8proc_int32_t>(next)};
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  const bool composed = utf8proc_normalize_utf32(pair.data(), pair.size(), options) == 1;
  // utf8proc swallows U+11A7 after a Hangul syllable, leaving the syllable as it was.
  const auto composite = static_cast<char32_t>(pair[0]);
  return composed && composite != starter && is_in(CharClass::InNormalForms, composite) ? composite
                                                                                        : kNoComposite;
}

/// Whether NFC leaves the character alone, and joins it to nothing before it.
bool is_stable(char32_t c) {
  // Latin; Cyrillic; ideographs; Korean syllables.
  if (c < 0x300 || (c >= 0x400 && c < 0x483) || (c >= 0x3400 && c < 0xA000) || (c >= 0xAC00 && c < 0xD7A4))
    return true;
  const bool is_later_jamo = c >= 0x1160 && c < 0x1200;
  return !is_later_jamo && !is_in(CharClass::InNormalForms, c) && !is_in(CharClass::Mark, c);
}

/// The end of the run of stable characters, or of others, at `position`.
size_t skip_while_stable_is(bool wanted, std::string_view text, size_t position) {
  for (size_t next = position; next < text.size() && is_stable(utf8::next(text, next)) == wanted;)
    position = next;
  return position;
}

void append_parts(const std::vector<Replacement>& parts, std::string& text) {
  for (const Replacement& part : parts) utf8::append(text, part.character);
}

}  // namespace

std::vector<Replacement> decompose(std::string_view text, bool compatible) {
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (compatible ? UTF8PROC_COMPAT : 0));
  std::vector<Replacement> parts;
  parts.reserve(text.size() / 2 + 8);
  for (size_t position = 0; position < text.size();) {
    const char32_t c = utf8::next(text, position);
    if (!is_in(CharClass::InNormalForms, c)) {
      parts.push_back({c, 1});
      continue;
    }
    std::array<utf8proc_int32_t, 32> found{};  // the longest has 18
    const auto count = utf8proc_decompose_char(c, found.data(), found.size(), options, nullptr);
    for (int i = 0; i < count; ++i) parts.push_back({static_cast<char32_t>(found[i]), i == 0 ? 1 : 0});
  }

  const auto is_starter = [](const Replacement& part) { return combining_class(part.character) == 0; };
  for (auto marks = parts.begin();
       (marks = std::find_if_not(marks, parts.end(), is_starter)) != parts.end();) {
    const auto end = std::find_if(marks, parts.end(), is_starter);
    if (end - marks > 1) {
      std::stable_sort(marks, end, [](const Replacement& a, const Replacement& b) {
        return combining_class(a.character) < combining_class(b.character);
      });
    }
    marks = end;
  }
  return parts;
}

void compose(std::vector<Replacement>& parts) {
  Replacement* starter = nullptr;
  int last_class = -1;  // of the last character kept since the starter
  size_t kept = 0;
  for (const Replacement part : parts) {
    const int part_class = combining_class(part.character);
    if (starter != nullptr && last_class < part_class) {
      if (const char32_t composite = composite_of(starter->character, part.character);
          composite != kNoComposite) {
        *starter = {composite, starter->consumed + part.consumed};
        continue;
      }
    }
    if (part_class == 0) starter = &parts[kept];
    last_class = part_class == 0 ? -1 : part_class;
    parts[kept++] = part;
  }
  parts.resize(kept);
}

bool is_surely_nfc(std::string_view text) { return skip_while_stable_is(true, text, 0) == text.size(); }

std::string to_nfc(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  size_t copied = 0;
  for (size_t begin = 0; (begin = skip_while_stable_is(true, text, copied)) < text.size();) {
    const size_t end = skip_while_stable_is(false, text, begin);
    if (begin > copied) previous(text, begin);  // the letter that bears the marks
    std::vector<Replacement> parts = decompose(text.substr(begin, end - begin), false);
    compose(parts);
    append_parts(parts, result.append(text.substr(copied, begin - copied)));
    copied = end;
  }
  result.append(text.substr(copied));
  return result;
}

std::string to_nfd(std::string_view text) {
  std::string result;
  append_parts(decompose(text, false), result);
  return result;
}

}  // namespace textlite::tokenize

#include "device/tokenize/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "device/base/utf8.h"

namespace textlite::tokenize {
namespace {

constexpr int kClassBits = 12;
constexpr uint64_t kClassMask = (1U << kClassBits) - 1;

constexpr uint64_t kClassRuns[] = {
#include "device/tokenize/unicode_table.inc"
};

constexpr uint16_t classes_of(char32_t c) {
  const uint64_t key = (uint64_t{c} << kClassBits) | kClassMask;
  return *(std::upper_bound(std::begin(kClassRuns), std::end(kClassRuns), key) - 1) & kClassMask;
}

// Latin, Greek, Cyrillic, Hebrew and Arabic need no search.
constexpr auto kEarlyClasses = [] {
  std::array<uint16_t, 0x800> classes{};
  for (size_t c = 0, run = 0; c < classes.size(); ++c) {
    if ((kClassRuns[run + 1] >> kClassBits) == c) ++run;
    classes[c] = kClassRuns[run] & kClassMask;
  }
  return classes;
}();

struct CaseRange {
  char32_t first;
  char32_t last;
  char32_t first_lower;
};

// Capitals from Unicode 16 and 17, which a system's utf8proc may not know.
constexpr CaseRange kRecentCapitals[] = {
    {0x1C89, 0x1C89, 0x1C8A},    {0xA7CB, 0xA7CB, 0x0264}, {0xA7CC, 0xA7CC, 0xA7CD},
    {0xA7CE, 0xA7CE, 0xA7CF},    {0xA7D2, 0xA7D2, 0xA7D3}, {0xA7D4, 0xA7D4, 0xA7D5},
    {0xA7DA, 0xA7DA, 0xA7DB},    {0xA7DC, 0xA7DC, 0x019B}, {0x10D50, 0x10D65, 0x10D70},
    {0x16EA0, 0x16EB8, 0x16EBB},
};

// Printable bytes spell themselves, and the others are numbered from 256.
constexpr auto kByteSpellings = [] {
  std::array<char16_t, 256> spellings{};
  char16_t spare = 256;
  for (int byte = 0; byte < 256; ++byte) {
    const bool printable = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    spellings[byte] = printable ? byte : spare++;
  }
  return spellings;
}();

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

bool is_in(CharClass wanted, char32_t c) {
  return ((c < kEarlyClasses.size() ? kEarlyClasses[c] : classes_of(c)) & static_cast<uint16_t>(wanted)) != 0;
}

bool is_ideograph(char32_t c) {
  // Hugging Face's sixth range starts at 2B920, where Unicode's block starts at 2B820.
  return (c >= 0x4E00 && c <= 0x9FFF) || (c >= 0x3400 && c <= 0x4DBF) || (c >= 0xF900 && c <= 0xFAFF) ||
         (c >= 0x20000 && c <= 0x2A6DF) || (c >= 0x2A700 && c <= 0x2B81F) || (c >= 0x2B920 && c <= 0x2CEAF) ||
         (c >= 0x2F800 && c <= 0x2FA1F);
}

int combining_class(char32_t c) {
  return is_in(CharClass::InNormalForms, c) ? utf8proc_get_property(c)->combining_class : 0;
}

char32_t to_lower(char32_t c) {
  if (c < 0x80) return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
  if (c >= kRecentCapitals[0].first) {
    for (const CaseRange& range : kRecentCapitals) {
      if (c >= range.first && c <= range.last) return c - range.first + range.first_lower;
    }
  }
  return utf8proc_tolower(c);
}

char32_t previous(std::string_view text, size_t& position) {
  const size_t end = position--;
  while (position > 0 && end - position < 4 && is_continuation_byte(text[position])) --position;
  size_t next = position;
  const char32_t c = utf8::next(text, next);
  if (next == end) return c;
  position = end - 1;
  return utf8::kReplacement;
}

size_t skip_whitespace(std::string_view text, size_t position) {
  for (size_t next = position; next < text.size() && is_whitespace(utf8::next(text, next));) position = next;
  return position;
}

size_t skip_whitespace_back(std::string_view text, size_t position) {
  for (size_t before = position; before > 0 && is_whitespace(previous(text, before));) position = before;
  return position;
}

char32_t spelling_of_byte(uint8_t byte) { return kByteSpellings[byte]; }

int byte_spelled_by(char32_t c) {
  const auto found = std::find(kByteSpellings.begin(), kByteSpellings.end(), c);
  return found == kByteSpellings.end() ? -1 : found - kByteSpellings.begin();
}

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
    const auto class_of = [](const Replacement& part) { return combining_class(part.character); };
    if (end - marks > 1) std::ranges::stable_sort(marks, end, {}, class_of);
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

#include <utf8proc.h>

#include <algorithm>

#include "device/base/utf8.h"
#include "device/tokenize/character_map.h"
#include "device/tokenize/moses.h"
#include "device/tokenize/normal_forms.h"
#include "device/tokenize/step.h"
#include "device/tokenize/unicode.h"

namespace textlite::tokenize {
namespace {

constexpr char32_t kDropped = 0xFFFFFFFF;

template <typename Visit>
void for_each_character(AlignedView text, Visit visit) {
  for (size_t position = 0; position < text.size();) {
    const TextSpan origin = text.origins[position];
    visit(utf8::next(text.text, position), origin);
  }
}

void map_characters(AlignedView text, AlignedText& out, char32_t (*map)(char32_t)) {
  for_each_character(text, [&](char32_t c, TextSpan origin) {
    if (const char32_t mapped = map(c); mapped != kDropped) out.append(mapped, origin);
  });
}

char32_t clean_for_bert(char32_t c) {
  if (is_in(CharClass::BertControl, c)) return kDropped;
  return is_whitespace(c) ? ' ' : c;
}

char32_t clean_for_nmt(char32_t c) {
  const bool is_space = c == '\t' || c == '\n' || c == '\f' || c == '\r' || c == 0x1680 ||
                        (c >= 0x200B && c <= 0x200F) || c == 0x2028 || c == 0x2029 || c == 0x2581 ||
                        c == 0xFEFF || c == utf8::kReplacement;
  if (is_space) return ' ';
  return (c > 0 && c < ' ') || c == 0x7F || c == 0x8F || c == 0x9F ? kDropped : c;
}

char32_t drop_mark(char32_t c) { return is_in(CharClass::Mark, c) ? kDropped : c; }
char32_t drop_nonspacing_mark(char32_t c) { return is_in(CharClass::NonspacingMark, c) ? kDropped : c; }
char32_t drop_any_nonspacing_mark(char32_t c) {
  return utf8proc_category(c) == UTF8PROC_CATEGORY_MN ? kDropped : c;
}

void space_ideographs(AlignedView text, AlignedText& out) {
  for_each_character(text, [&](char32_t c, TextSpan origin) {
    const bool spaced = c >= 0x80 && is_ideograph(c);
    if (spaced) out.append(U' ', origin);
    out.append(c, origin);
    if (spaced) out.append(U' ', origin);
  });
}

bool is_case_ignorable(char32_t c) {
  constexpr std::u32string_view kInsideWords =
      U"'.:\u00B7\u0387\u055F\u05F4\u2018\u2019\u2024\u2027\uFE13\uFE52\uFE55\uFF07\uFF0E\uFF1A";
  const auto category = utf8proc_category(c);
  return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
         category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
         category == UTF8PROC_CATEGORY_SK || kInsideWords.find(c) != std::u32string_view::npos;
}

bool is_cased(char32_t c) {
  return is_in(CharClass::MosesLower, c) || to_lower(c) != c || utf8proc_category(c) == UTF8PROC_CATEGORY_LU;
}

// Unicode's Final_Sigma: after a cased letter, and before none.
bool ends_cased_word(std::string_view text, size_t begin, size_t end) {
  char32_t before = '.';
  while (begin > 0 && is_case_ignorable(before)) before = previous(text, begin);
  char32_t after = '.';
  while (end < text.size() && is_case_ignorable(after)) after = utf8::next(text, end);
  const auto counts = [](char32_t c) { return !is_case_ignorable(c) && is_cased(c); };
  return counts(before) && !counts(after);
}

void lowercase(AlignedView text, bool with_final_sigma, AlignedText& out) {
  for (size_t position = 0; position < text.size();) {
    const size_t begin = position;
    const char32_t c = utf8::next(text.text, position);
    const bool is_final_sigma = c == U'Σ' && with_final_sigma && ends_cased_word(text.text, begin, position);
    out.append(is_final_sigma ? U'ς' : to_lower(c), text.origins[begin]);
    if (c == U'İ') out.append(U'\u0307', text.origins[begin]);
  }
}

void to_normal_form(StepKind form, AlignedView text, AlignedText& out) {
  const auto is_ascii = [](char byte) { return static_cast<uint8_t>(byte) < 0x80; };
  if (std::all_of(text.text.begin(), text.text.end(), is_ascii)) return out.append(text);
  std::vector<Replacement> parts = decompose(text.text, form == StepKind::Nfkc || form == StepKind::Nfkd);
  if (form == StepKind::Nfc || form == StepKind::Nfkc) compose(parts);
  out.append(parts, text);
}

void squeeze_spaces(AlignedView text, AlignedText& out) {
  std::string_view kept = text.text;
  while (kept.ends_with(' ') || kept.ends_with(kSpaceMark)) {
    kept.remove_suffix(kept.ends_with(' ') ? 1 : kSpaceMark.size());
  }
  for (size_t position = 0; (position = kept.find_first_not_of(' ', position)) != std::string_view::npos;) {
    const size_t end = std::min(kept.find(' ', position), kept.size() - 1) + 1;
    out.append(text.slice(position, end));
    position = end;
  }
}

void prepend(bool wanted, std::string_view prefix, AlignedView text, AlignedText& out) {
  if (wanted) out.append(prefix, text.origins[0]);
  out.append(text);
}

}  // namespace

void Step::replace_matches(AlignedView text, AlignedText& out) const {
  size_t copied = 0;
  for_each_match(text.text, [&](size_t begin, size_t end) {
    out.append(text.slice(copied, begin));
    out.append(step_.replacement, text.origins[std::max<size_t>(end, 1) - 1]);
    copied = end;
  });
  out.append(text.slice(copied, text.size()));
}

void Step::rewrite(AlignedView text, AlignedText& out) const {
  const std::string& argument = step_.argument;
  switch (step_.kind) {
    case StepKind::CleanText:
      return map_characters(text, out, clean_for_bert);
    case StepKind::CleanNmt:
      return map_characters(text, out, clean_for_nmt);
    case StepKind::DropMarks:
      return map_characters(text, out, drop_mark);
    case StepKind::DropNonspacingMarks:
      return map_characters(text, out, argument.empty() ? drop_nonspacing_mark : drop_any_nonspacing_mark);
    case StepKind::SpaceIdeographs:
      return space_ideographs(text, out);
    case StepKind::Lowercase:
      return lowercase(text, false, out);
    case StepKind::LowercaseWords:
      return lowercase(text, true, out);
    case StepKind::Nfc:
    case StepKind::Nfd:
    case StepKind::Nfkc:
    case StepKind::Nfkd:
      return to_normal_form(step_.kind, text, out);
    case StepKind::StripLeft:
      return out.append(text.slice(skip_whitespace(text.text, 0), text.size()));
    case StepKind::StripRight:
      return out.append(text.slice(0, skip_whitespace_back(text.text, text.size())));
    case StepKind::SqueezeSpaces:
      return squeeze_spaces(text, out);
    case StepKind::Prepend:
      return prepend(true, argument, text, out);
    case StepKind::EnsurePrefix:
      return prepend(!text.text.starts_with(argument), argument, text, out);
    case StepKind::EnsureFirstPrefix:
      return prepend(text.origins[0].begin == 0 && !text.text.starts_with(argument), argument, text, out);
    case StepKind::Replace:
    case StepKind::ReplacePattern:
      return replace_matches(text, out);
    case StepKind::MapGraphemes:
      return CharacterMap(argument).map_graphemes(text, out);
    case StepKind::MapPrefixes:
      return CharacterMap(argument).map_prefixes(text, listed(), out);
    case StepKind::MosesPunctuation:
      return normalize_as_moses(text, argument, out);
    case StepKind::SpellBytes:
      for (size_t i = 0; i < text.size(); ++i) out.append(spelling_of_byte(text.text[i]), text.origins[i]);
      return;
    default:
      return out.append(text);
  }
}

}  // namespace textlite::tokenize

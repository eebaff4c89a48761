#include <utf8proc.h>

#include <algorithm>

#include "device/base/utf8.h"
#include "device/tokenize/step.h"
#include "device/tokenize/unicode.h"

namespace textlite::tokenize {
namespace {

// Moses is defined by substitutions that run one after another, each over the whole text. Their order and
// their overlaps decide odd cases, so they run that way here.

struct Glyph {
  char32_t value;
  TextSpan origin;
};
using Glyphs = std::vector<Glyph>;

/// In `from`, some capitals stand for classes: see `fits`. In `to`, '$' is the next character that a class
/// matched.
struct MosesRule {
  std::u32string_view from;
  std::u32string_view to;
};

constexpr std::u32string_view kClassLetters = U"ADLMNPXY";

bool fits(char32_t wanted, char32_t c) {
  switch (wanted) {
    case 'A':
      return is_in(CharClass::MosesAlphabetic, c);
    case 'X':
      return !fits('A', c);
    case 'N':
      return is_in(CharClass::MosesNumber, c);
    case 'M':
      return !fits('N', c);
    case 'Y':
      return !fits('A', c) && !fits('N', c);
    case 'D':
      return utf8proc_category(c) == UTF8PROC_CATEGORY_ND;
    case 'L':
      return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    case 'P':
      return std::u32string_view(U".!:?;,").find(c) != std::u32string_view::npos;
    default:
      return c == wanted;
  }
}

bool is_class_letter(char32_t c) { return kClassLetters.find(c) != std::u32string_view::npos; }

template <typename Predicate>
size_t end_of_run(const Glyphs& text, size_t position, Predicate belongs) {
  while (position < text.size() && belongs(text[position].value)) ++position;
  return position;
}

void append_glyphs(Glyphs& out, const Glyphs& text, size_t begin, size_t end) {
  out.insert(out.end(), text.begin() + begin, text.begin() + end);
}

// `substitute(position, out)` returns where its match ends, or `position` if it has none there.
void substitute_all(Glyphs& text, FunctionRef<size_t(size_t, Glyphs&)> substitute) {
  Glyphs out;
  out.reserve(text.size() + text.size() / 4);
  for (size_t position = 0; position < text.size();) {
    const size_t end = substitute(position, out);
    if (end == position) out.push_back(text[position]);
    position = std::max(end, position + 1);
  }
  text = std::move(out);
}

// A replacement character keeps the origin of its equal in the match, or else stands for all the match
// that is not copied.
void append_replacement(const MosesRule& rule, std::span<const Glyph> match, Glyphs& out) {
  const size_t first = rule.from.find_first_not_of(kClassLetters);
  const size_t last = rule.from.find_last_not_of(kClassLetters);
  size_t copied = 0;
  for (const char32_t c : rule.to) {
    if (c == '$') {
      copied = rule.from.find_first_of(kClassLetters, copied);
      out.push_back(match[copied++]);
    } else if (const size_t same = rule.from.find(c); same != std::u32string_view::npos) {
      out.push_back(match[same]);
    } else {
      out.push_back({c, {match[first].origin.begin, match[last].origin.end}});
    }
  }
}

void apply_rules(Glyphs& text, std::initializer_list<MosesRule> rules) {
  for (const MosesRule& rule : rules) {
    const char32_t literal = *std::find_if_not(rule.from.begin(), rule.from.end(), is_class_letter);
    if (std::none_of(text.begin(), text.end(), [&](const Glyph& glyph) { return glyph.value == literal; }))
      continue;
    substitute_all(text, [&](size_t position, Glyphs& out) {
      const size_t length = rule.from.size();
      if (length > text.size() - position) return position;
      for (size_t i = 0; i < length; ++i) {
        if (!fits(rule.from[i], text[position + i].value)) return position;
      }
      append_replacement(rule, {&text[position], length}, out);
      return position + length;
    });
  }
}

void squeeze_glyph_spaces(Glyphs& text) {
  const auto both_spaces = [](const Glyph& a, const Glyph& b) { return a.value == ' ' && b.value == ' '; };
  text.erase(std::unique(text.begin(), text.end(), both_spaces), text.end());
}

void strip_glyphs(Glyphs& text) {
  while (!text.empty() && is_white_space(text.back().value)) text.pop_back();
  text.erase(text.begin(), text.begin() + end_of_run(text, 0, is_white_space));
}

void narrow_wide_punctuation(Glyphs& text) {
  constexpr std::u32string_view kWide = U"，、”“∶：？《》）！（；」「０１２３４５６７８９～’━〈〉【】％";
  constexpr std::u32string_view kNarrow = U",,\"\"::?\"\")!(;\"\"0123456789~'-<>[]%";
  static_assert(kWide.size() == kNarrow.size());
  substitute_all(text, [&](size_t position, Glyphs& out) {
    const auto [c, origin] = text[position];
    if (c == U'。' || c == U'．') {
      out.insert(out.end(), {{'.', origin}, {' ', origin}});
      return end_of_run(text, position + 1, is_white_space);
    }
    const size_t wide = c < 0x80 ? std::u32string_view::npos : kWide.find(c);
    out.push_back({wide == std::u32string_view::npos ? c : kNarrow[wide], origin});
    return position + 1;
  });
}

// English puts commas and periods inside a closing quote.
void move_quotes_after_stops(Glyphs& text) {
  substitute_all(text, [&](size_t position, Glyphs& out) {
    if (text[position].value != '"') return position;
    const size_t end = end_of_run(text, position + 1, [](char32_t c) { return c == ',' || c == '.'; });
    append_glyphs(out, text, position + 1, end);
    out.push_back(text[position]);
    return end;
  });
}

// French puts them outside, except for periods that end the text or come before a tag.
void move_quotes_before_stops(Glyphs& text) {
  apply_rules(text, {{U",\"", U"\","}});
  substitute_all(text, [&](size_t position, Glyphs& out) {
    const size_t quote = end_of_run(text, position, [](char32_t c) { return c == '.'; });
    if (quote == position) return position;
    size_t end = quote;
    if (quote < text.size() && text[quote].value == '"') {
      end = end_of_run(text, quote + 1, is_white_space);
      if (end < text.size() && text[end].value != '<') ++end;
    }
    const bool moves = end > quote + 1;
    if (moves) out.push_back(text[quote]);
    append_glyphs(out, text, position, quote);
    if (moves) append_glyphs(out, text, quote + 1, end);
    return moves ? end : quote;
  });
}

Glyphs glyphs_of(std::string_view text, FunctionRef<TextSpan(size_t, size_t)> origin_of) {
  Glyphs glyphs;
  for (size_t position = 0; position < text.size();) {
    const size_t begin = position;
    const char32_t c = utf8::next(text, position);
    glyphs.push_back({c, origin_of(begin, position)});
  }
  return glyphs;
}

bool prints(char32_t c) {
  const auto category = utf8proc_category(c);
  return category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_CC;
}

// Splitting. It only ever inserts spaces, so each word is still a stretch of the text.

constexpr Glyph kGap{' ', {}};

// No later rule may see a run of dots as a period, so it passes as a word of capitals.
constexpr char32_t kDotRunLetter = 'T';

void isolate_symbols_and_dot_runs(Glyphs& text) {
  substitute_all(text, [&](size_t position, Glyphs& out) {
    const auto [c, origin] = text[position];
    const size_t dots_end = end_of_run(text, position, [](char32_t other) { return other == '.'; });
    if (dots_end > position + 1) {
      out.insert(out.end(), {kGap, {kDotRunLetter, {origin.begin, text[dots_end - 1].origin.end}}});
      if (dots_end < text.size()) out.push_back(kGap);
      return dots_end;
    }
    const bool stays = std::u32string_view(U" .'`,-").find(c) != std::u32string_view::npos;
    if (stays || is_in(CharClass::MosesAlphanumeric, c)) return position;
    out.insert(out.end(), {kGap, text[position], kGap});
    return position + 1;
  });
}

void isolate_commas(Glyphs& text) {
  apply_rules(text, {{U"M,", U"$ , "}, {U",M", U" , $"}});
  if (text.size() >= 2 && text.back().value == ',' && fits('N', text[text.size() - 2].value)) {
    text.insert(text.end() - 1, kGap);
    text.push_back(kGap);
  }
}

void cut_at_apostrophes(Glyphs& text, bool french) {
  if (french) {
    apply_rules(text, {{U"X'X", U"$ ' $"}, {U"X'A", U"$ ' $"}, {U"A'X", U"$ ' $"}, {U"A'A", U"$' $"}});
  } else {
    apply_rules(
        text,
        {{U"X'X", U"$ ' $"}, {U"Y'A", U"$ ' $"}, {U"A'X", U"$ ' $"}, {U"A'A", U"$ '$"}, {U"N's", U"$ 's"}});
  }
}

// `stem` is a word without its final period, and `next` starts the following word.
bool keeps_period(std::span<const Glyph> stem, char32_t next, const Trie& abbreviations) {
  std::string spelling;
  for (const Glyph& glyph : stem) utf8::append(spelling, glyph.value);
  const bool has_letter =
      std::any_of(stem.begin(), stem.end(), [](const Glyph& glyph) { return fits('A', glyph.value); });
  if (has_letter && spelling.find('.') != std::string::npos) return true;
  if (is_in(CharClass::MosesLower, next) || abbreviations.find(spelling) >= 0) return true;
  return next >= '0' && next <= '9' && abbreviations.find(spelling + '#') >= 0;
}

}  // namespace

void normalize_as_moses(AlignedView text, std::string_view language, AlignedText& out) {
  const bool french = language == "fr";
  Glyphs glyphs = glyphs_of(text.text, [&](size_t begin, size_t end) { return text.origin_of(begin, end); });
  narrow_wide_punctuation(glyphs);
  apply_rules(glyphs, {{U"…", U"..."}, {U"\r", U""}, {U"(", U" ("}, {U")", U") "}});
  squeeze_glyph_spaces(glyphs);
  apply_rules(glyphs, {{U") P", U")$"},
                       {U"( ", U"("},
                       {U" )", U")"},
                       {U"D %", U"$%"},
                       {U" :", U":"},
                       {U" ;", U";"},
                       {U"`", U"'"},
                       {U"''", U" \" "},
                       {U"„", U"\""},
                       {U"–", U"-"},
                       {U"—", U" - "}});
  squeeze_glyph_spaces(glyphs);
  apply_rules(glyphs, {{U"´", U"'"}, {U"‘", U"'"}, {U"‚", U"'"}, {U"''", U"\""}});
  // No-break spaces.
  apply_rules(glyphs, {{U"\u00A0«\u00A0", U"\""},
                       {U"«\u00A0", U"\""},
                       {U"«", U"\""},
                       {U"\u00A0»\u00A0", U"\""},
                       {U"\u00A0»", U"\""},
                       {U"»", U"\""},
                       {U"\u00A0%", U"%"},
                       {U"nº\u00A0", U"nº "},
                       {U"\u00A0:", U":"},
                       {U"\u00A0ºC", U" ºC"},
                       {U"\u00A0cm", U" cm"},
                       {U"\u00A0?", U"?"},
                       {U"\u00A0!", U"!"},
                       {U"\u00A0;", U";"},
                       {U",\u00A0", U", "}});
  squeeze_glyph_spaces(glyphs);
  if (french) {
    move_quotes_before_stops(glyphs);
  } else {
    move_quotes_after_stops(glyphs);
  }
  apply_rules(glyphs, {{U"D\u00A0D", french ? U"$,$" : U"$.$"}});
  strip_glyphs(glyphs);
  for (const Glyph& glyph : glyphs) {
    if (prints(glyph.value)) out.append(glyph.value, glyph.origin);
  }
}

void split_as_moses(std::string_view text, std::string_view language, const Trie& abbreviations,
                    RangeVisitor visit) {
  Glyphs glyphs = glyphs_of(text, [](size_t begin, size_t end) {
    return TextSpan{static_cast<uint32_t>(begin), static_cast<uint32_t>(end)};
  });
  for (Glyph& glyph : glyphs) glyph.value = is_white_space(glyph.value) ? ' ' : glyph.value;
  strip_glyphs(glyphs);
  isolate_symbols_and_dot_runs(glyphs);
  isolate_commas(glyphs);
  cut_at_apostrophes(glyphs, language == "fr");

  const auto visit_glyphs = [&](size_t begin, size_t end) {
    if (begin < end) visit(glyphs[begin].origin.begin, glyphs[end - 1].origin.end);
  };
  for (size_t begin = end_of_run(glyphs, 0, is_white_space); begin < glyphs.size();) {
    const size_t end = end_of_run(glyphs, begin, [](char32_t c) { return c != ' '; });
    const size_t next = end_of_run(glyphs, end, is_white_space);
    const bool is_last = next == glyphs.size();
    size_t stem_end = end;
    if (end - begin >= 2 && glyphs[end - 1].value == '.') {
      const char32_t following = is_last ? ' ' : glyphs[next].value;
      if (!keeps_period({&glyphs[begin], end - 1 - begin}, following, abbreviations)) stem_end = end - 1;
    } else if (is_last && end - begin >= 2 && glyphs[end - 2].value == '.' && glyphs[end - 1].value == '\'') {
      stem_end = end - 2;
    }
    visit_glyphs(begin, stem_end);
    for (size_t mark = stem_end; mark < end; ++mark) visit_glyphs(mark, mark + 1);
    begin = next;
  }
}

}  // namespace textlite::tokenize

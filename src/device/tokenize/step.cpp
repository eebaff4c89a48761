#include "device/tokenize/step.h"

#include <re2/re2.h>
#include <utf8proc.h>

#include <algorithm>
#include <utility>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/tokenize/character_map.h"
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

/// Makes words of a text of this size. `find` calls its argument with each delimiter's start and end.
template <typename Find>
void split_around(const Find& find, Delimiter rule, size_t size, RangeVisitor visit) {
  size_t word_begin = 0;
  size_t seen = 0;
  bool after_delimiter = false;
  const auto add_stretch = [&](size_t end, bool is_delimiter) {
    const bool joins = is_delimiter == after_delimiter
                           ? rule == Delimiter::IsolateRuns
                           : rule == (is_delimiter ? Delimiter::JoinPrevious : Delimiter::JoinNext);
    if (!joins && word_begin < seen) visit(std::exchange(word_begin, seen), seen);
    seen = end;
    after_delimiter = is_delimiter;
    if (rule == (is_delimiter ? Delimiter::Remove : Delimiter::KeepOnly)) word_begin = end;
  };
  find([&](size_t begin, size_t end) {
    if (begin > seen) add_stretch(begin, false);
    add_stretch(end, true);
  });
  if (size > seen) add_stretch(size, false);
  if (word_begin < seen) visit(word_begin, seen);
}

void split_at(bool (*is_delimiter)(char32_t), Delimiter rule, std::string_view text, RangeVisitor visit) {
  const auto find = [&](const auto& found) {
    for (size_t position = 0; position < text.size();) {
      const size_t begin = position;
      if (is_delimiter(utf8::next(text, position))) found(begin, position);
    }
  };
  split_around(find, rule, text.size(), visit);
}

bool is_bert_punctuation(char32_t c) { return is_in(CharClass::BertPunctuation, c); }
bool is_number(char32_t c) { return is_in(CharClass::Number, c); }
bool is_word_character(char32_t c) { return is_in(CharClass::Word, c); }

void split_at_spaces_and(bool (*is_delimiter)(char32_t), Delimiter rule, std::string_view text,
                         RangeVisitor visit) {
  split_at(is_whitespace, Delimiter::Remove, text, [&](size_t offset, size_t limit) {
    split_at(is_delimiter, rule, text.substr(offset, limit - offset),
             [&](size_t begin, size_t end) { visit(offset + begin, offset + end); });
  });
}

enum class Gpt2Class { Space, Letter, Number, Other };

Gpt2Class next_gpt2_class(std::string_view text, size_t& position) {
  const char32_t c = utf8::next(text, position);
  if (is_in(CharClass::Letter, c)) return Gpt2Class::Letter;
  if (is_whitespace(c)) return Gpt2Class::Space;
  return is_number(c) ? Gpt2Class::Number : Gpt2Class::Other;
}

// A word is an English contraction, a run of one class with a space before it, or a run of white space.
size_t gpt2_word_end(std::string_view text, size_t begin) {
  if (text[begin] == '\'') {
    for (const std::string_view ending : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
      if (text.substr(begin).starts_with(ending)) return begin + ending.size();
    }
  }
  size_t last_begin = begin + (text[begin] == ' ' && begin + 1 < text.size() ? 1 : 0);
  size_t end = last_begin;
  const Gpt2Class run_class = next_gpt2_class(text, end);
  for (size_t next = end; next < text.size() && next_gpt2_class(text, next) == run_class; end = next) {
    last_begin = end;
  }
  const bool leaves_space_to_next = run_class == Gpt2Class::Space && end < text.size() && last_begin > begin;
  return leaves_space_to_next ? last_begin : end;
}

/// The end of up to `most` characters of one class.
size_t run_end(std::string_view text, size_t end, Gpt2Class wanted, size_t most = SIZE_MAX) {
  for (size_t next = end; most-- > 0 && next < text.size() && next_gpt2_class(text, next) == wanted;)
    end = next;
  return end;
}

// Qwen's and Llama 3's expression, whose look-ahead RE2 lacks. The alternatives stand in its order.
size_t qwen_word_end(std::string_view text, size_t begin, size_t most_digits) {
  if (text[begin] == '\'') {
    const auto is_alike = [](char lower, char given) {
      return given == lower || (lower >= 'a' && given == lower - ('a' - 'A'));
    };
    // The long s folds to s.
    for (const std::string_view ending : {"s", "t", "re", "ve", "m", "ll", "d", "\u017F"}) {
      if (std::ranges::equal(ending, text.substr(begin + 1, ending.size()), is_alike))
        return begin + 1 + ending.size();
    }
  }
  size_t second = begin;
  const Gpt2Class first = next_gpt2_class(text, second);
  if (first == Gpt2Class::Number) return run_end(text, begin, first, most_digits);
  if (text[begin] != '\r' && text[begin] != '\n') {
    const size_t end = run_end(text, second, Gpt2Class::Letter);
    if (end > second || first == Gpt2Class::Letter) return end;
  }
  const size_t symbols = text[begin] == ' ' ? second : begin;
  if (const size_t end = run_end(text, symbols, Gpt2Class::Other); end > symbols)
    return std::min(text.find_first_not_of("\r\n", end), text.size());

  size_t end = run_end(text, begin, Gpt2Class::Space);
  const size_t line_end = text.substr(begin, end - begin).find_last_of("\r\n");
  if (line_end != std::string_view::npos) return begin + line_end + 1;
  if (end > second && end < text.size()) previous(text, end);
  return end;
}

template <typename WordEnd>
void split_by_word_ends(std::string_view text, RangeVisitor visit, const WordEnd& word_end) {
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    end = word_end(begin);
    visit(begin, end);
  }
}

bool is_ascii_alphanumeric(char c) {
  return (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
}

// A word is a run of ASCII letters and digits, the longest listed word, or else one character.
void split_chinese(std::string_view text, const Trie& words, RangeVisitor visit) {
  for (size_t begin = 0, end = 0; (begin = skip_whitespace(text, end)) < text.size();) {
    end = std::find_if_not(text.begin() + begin, text.end(), is_ascii_alphanumeric) - text.begin();
    if (end == begin) end += words.longest_prefix(text.substr(begin)).length;
    if (end == begin) utf8::next(text, end);
    visit(begin, end);
  }
}

std::vector<uint32_t> index_list(std::string_view list) {
  std::vector<TrieKey> keys;
  for (size_t end = 0; (end = list.find('\0')) != std::string_view::npos; list.remove_prefix(end + 1)) {
    keys.push_back({list.substr(0, end), 0});
  }
  return build_trie(std::move(keys));
}

void for_each_pattern_match(const RE2& pattern, std::string_view text, RangeVisitor visit) {
  if (text.empty()) return;
  re2::StringPiece match;
  size_t last_end = std::string_view::npos;
  for (size_t position = 0;
       pattern.Match({text.data(), text.size()}, position, text.size(), RE2::UNANCHORED, &match, 1);) {
    const size_t begin = match.data() - text.data();
    position = begin + match.size();
    if (position != last_end) visit(begin, position);
    last_end = position;
    if (position == text.size() && match.empty()) return;
    if (match.empty()) utf8::next(text, position);
  }
}

}  // namespace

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
    case StepKind::LowercaseWords:
      return lowercase(text, step_.kind == StepKind::LowercaseWords, out);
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
    case StepKind::ReplacePattern: {
      size_t copied = 0;
      for_each_match(text.text, [&](size_t begin, size_t end) {
        out.append(text.slice(copied, begin));
        out.append(step_.replacement, text.origins[std::max<size_t>(end, 1) - 1]);
        copied = end;
      });
      return out.append(text.slice(copied, text.size()));
    }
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

void Step::split(std::string_view text, RangeVisitor visit) const {
  switch (step_.kind) {
    case StepKind::SplitBert:
      return split_at_spaces_and(is_bert_punctuation, Delimiter::Isolate, text, visit);
    case StepKind::SplitWordRuns:
      return split_at_spaces_and(is_word_character, Delimiter::IsolateRuns, text, visit);
    case StepKind::SplitWhitespace:
      return split_at(is_whitespace, Delimiter::Remove, text, visit);
    case StepKind::SplitPunctuation:
      return split_at(is_bert_punctuation, step_.delimiter, text, visit);
    case StepKind::SplitDigits:
      return split_at(is_number, step_.delimiter, text, visit);
    case StepKind::SplitGpt2:
      return split_by_word_ends(text, visit, [&](size_t begin) { return gpt2_word_end(text, begin); });
    case StepKind::SplitQwen:
      return split_by_word_ends(text, visit, [&, digits = step_.argument == "3" ? 3U : 1U](size_t begin) {
        return qwen_word_end(text, begin, digits);
      });
    case StepKind::SplitMoses:
      return split_as_moses(text, step_.argument, listed(), visit);
    case StepKind::SplitChinese:
      return split_chinese(text, listed(), visit);
    default:
      split_around([&](RangeVisitor found) { for_each_match(text, found); }, step_.delimiter, text.size(),
                   visit);
  }
}

Step::Step(TokenizerStep description) : step_(std::move(description)) {
  const StepKind kind = step_.kind;
  if (kind == StepKind::ReplacePattern || kind == StepKind::SplitPattern) {
    pattern_ = std::make_shared<RE2>(step_.argument, RE2::Quiet);
    if (!pattern_->ok())
      fail(ErrorCode::BadInput, "the pattern \"{}\" is not in RE2's syntax: {}", step_.argument,
           pattern_->error());
  }
  if (kind == StepKind::MapGraphemes || kind == StepKind::MapPrefixes)
    const CharacterMap checked(step_.argument);
  if (kind == StepKind::MapPrefixes || kind == StepKind::SplitMoses || kind == StepKind::SplitChinese) {
    listed_units_ = index_list(step_.replacement);
  }
}

void Step::for_each_match(std::string_view text, RangeVisitor visit) const {
  if (pattern_) return for_each_pattern_match(*pattern_, text, visit);
  const std::string_view literal = step_.argument;
  if (literal.empty()) return;
  for (size_t at = 0; (at = text.find(literal, at)) != std::string_view::npos; at += literal.size()) {
    visit(at, at + literal.size());
  }
}

Rewriter::Rewriter(std::vector<TokenizerStep> steps) {
  for (TokenizerStep& step : steps) {
    if (steps_.emplace_back(std::move(step)).splits()) {
      fail(ErrorCode::Damaged,
           "the tokenizer is damaged (it splits words too early); export the model again");
    }
  }
}

AlignedView Rewriter::apply(AlignedView text, AlignedText& first_buffer, AlignedText& second_buffer) const {
  for (size_t i = 0; i < steps_.size() && !text.empty(); ++i) {
    AlignedText& out = i % 2 == 0 ? first_buffer : second_buffer;
    out.clear();
    steps_[i].rewrite(text, out);
    text = out.view();
  }
  return text;
}

std::string Rewriter::apply(std::string_view text) const {
  AlignedText original(AlignedText::limit_for(text.size()));
  AlignedText first_buffer = original;
  AlignedText second_buffer = original;
  original.assign_original(text, 0);
  return std::string(apply(original.view(), first_buffer, second_buffer).text);
}

}  // namespace textlite::tokenize

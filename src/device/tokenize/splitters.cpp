#include <algorithm>

#include "device/base/utf8.h"
#include "device/tokenize/moses.h"
#include "device/tokenize/step.h"
#include "device/tokenize/unicode.h"

namespace textlite::tokenize {
namespace {

/// Makes words of a text, given where its delimiters are.
class WordCutter {
 public:
  WordCutter(Delimiter rule, RangeVisitor visit) : rule_(rule), visit_(visit) {}

  void add_delimiter(size_t begin, size_t end) {
    if (begin > seen_) add_stretch(begin, false);
    add_stretch(end, true);
  }

  void finish(size_t size) {
    if (size > seen_) add_stretch(size, false);
    end_word();
  }

 private:
  void add_stretch(size_t end, bool is_delimiter) {
    if (!joins(is_delimiter)) end_word();
    seen_ = end;
    after_delimiter_ = is_delimiter;
    if (rule_ == (is_delimiter ? Delimiter::Remove : Delimiter::KeepOnly)) word_begin_ = end;
  }

  bool joins(bool is_delimiter) const {
    if (rule_ == Delimiter::JoinPrevious) return is_delimiter && !after_delimiter_;
    if (rule_ == Delimiter::JoinNext) return !is_delimiter && after_delimiter_;
    return rule_ == Delimiter::IsolateRuns && is_delimiter == after_delimiter_;
  }

  void end_word() {
    if (word_begin_ < seen_) visit_(word_begin_, seen_);
    word_begin_ = seen_;
  }

  Delimiter rule_;
  RangeVisitor visit_;
  size_t word_begin_ = 0;
  size_t seen_ = 0;
  bool after_delimiter_ = false;
};

void split_at(bool (*is_delimiter)(char32_t), Delimiter rule, std::string_view text, RangeVisitor visit) {
  WordCutter cutter(rule, visit);
  for (size_t position = 0; position < text.size();) {
    const size_t begin = position;
    if (is_delimiter(utf8::next(text, position))) cutter.add_delimiter(begin, position);
  }
  cutter.finish(text.size());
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

void split_as_gpt2(std::string_view text, RangeVisitor visit) {
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    end = gpt2_word_end(text, begin);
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

}  // namespace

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
      return split_as_gpt2(text, visit);
    case StepKind::SplitMoses:
      return split_as_moses(text, step_.argument, listed(), visit);
    case StepKind::SplitChinese:
      return split_chinese(text, listed(), visit);
    default:
      break;
  }
  WordCutter cutter(step_.delimiter, visit);
  for_each_match(text, [&](size_t begin, size_t end) { cutter.add_delimiter(begin, end); });
  cutter.finish(text.size());
}

}  // namespace textlite::tokenize

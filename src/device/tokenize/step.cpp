#include "device/tokenize/step.h"

#include <re2/re2.h>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/tokenize/character_map.h"

namespace textlite::tokenize {
namespace {

std::vector<uint32_t> index_list(std::string_view list) {
  std::vector<TrieKey> keys;
  for (size_t end = 0; (end = list.find('\0')) != std::string_view::npos; list.remove_prefix(end + 1)) {
    keys.push_back({list.substr(0, end), 0});
  }
  return build_trie(std::move(keys));
}

}  // namespace

Pattern::Pattern(const std::string& expression) : compiled_(std::make_shared<RE2>(expression, RE2::Quiet)) {
  if (!compiled_->ok()) {
    fail(ErrorCode::BadInput, "the pattern \"{}\" is not in RE2's syntax: {}", expression,
         compiled_->error());
  }
}

void Pattern::for_each_match(std::string_view text, RangeVisitor visit) const {
  if (text.empty()) return;
  re2::StringPiece match;
  size_t last_end = std::string_view::npos;
  for (size_t position = 0;
       compiled_->Match({text.data(), text.size()}, position, text.size(), RE2::UNANCHORED, &match, 1);) {
    const size_t begin = match.data() - text.data();
    position = begin + match.size();
    if (position != last_end) visit(begin, position);
    last_end = position;
    if (position == text.size() && match.empty()) return;
    if (match.empty()) utf8::next(text, position);
  }
}

Step::Step(TokenizerStep description) : step_(std::move(description)) {
  const StepKind kind = step_.kind;
  if (kind == StepKind::ReplacePattern || kind == StepKind::SplitPattern) pattern_ = Pattern(step_.argument);
  if (kind == StepKind::MapGraphemes || kind == StepKind::MapPrefixes) CharacterMap::check(step_.argument);
  if (kind == StepKind::MapPrefixes || kind == StepKind::SplitMoses || kind == StepKind::SplitChinese) {
    listed_units_ = index_list(step_.replacement);
  }
}

void Step::for_each_match(std::string_view text, RangeVisitor visit) const {
  if (step_.kind == StepKind::ReplacePattern || step_.kind == StepKind::SplitPattern) {
    return pattern_.for_each_match(text, visit);
  }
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

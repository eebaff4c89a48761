#include "tools/checkpoint/tokenizer/spec_builder.h"

#include <algorithm>

#include "device/base/error.h"
#include "tools/io/text.h"

namespace textlite::tokenizer_files {

int32_t SpecBuilder::find(const std::string& token) const {
  const auto found = ids_.find(token);
  return found == ids_.end() ? -1 : found->second;
}

int32_t SpecBuilder::require(const std::string& token, std::string_view role) const {
  const int32_t id = find(token);
  if (id < 0) {
    fail(ErrorCode::Damaged, "the vocabulary lacks \"{}\", {}; save the tokenizer again, or mend its files",
         token, role);
  }
  return id;
}

void SpecBuilder::put_token(int64_t id, const std::string& token) {
  if (id < 0 || id >= kMostTokens) {
    fail(ErrorCode::TooLarge, "the token \"{}\" has the id {}, and ids go from 0 to {}", token, id,
         kMostTokens - 1);
  }
  if (id >= spec.tokens.size()) spec.tokens.resize(id + 1);
  if (!spec.tokens[id].empty()) {
    fail(ErrorCode::Damaged, "the tokens \"{}\" and \"{}\" share the id {}; mend the vocabulary",
         spec.tokens[id], token, id);
  }
  spec.tokens[id] = token;
  ids_[token] = id;
}

void SpecBuilder::put_tokens(const Config& vocabulary) {
  for (const std::string& token : vocabulary.keys()) put_token(vocabulary.integer(token), token);
}

void SpecBuilder::add_merge(const std::string& left, const std::string& right) {
  const std::string merged = left + right.substr(std::min(right.size(), spec.continuation_prefix.size()));
  constexpr std::string_view kRole = "which a merge needs";
  spec.merges.push_back({require(left, kRole), require(right, kRole), require(merged, kRole)});
}

int32_t SpecBuilder::symbol(const std::string& spelling) {
  if (const int32_t id = find(spelling); id >= 0) return id;
  const auto [entry, is_new] = hidden_numbers_.emplace(spelling, spec.hidden_symbols.size());
  if (is_new) spec.hidden_symbols.push_back(spelling);
  return kMostTokens + entry->second;
}

TokenizerSpec SpecBuilder::finish() && {
  // Hidden symbols follow the tokens, whose number is only known now.
  for (BpeMerge& merge : spec.merges) {
    for (int32_t* symbol : {&merge.left, &merge.right, &merge.merged}) {
      if (*symbol >= kMostTokens) *symbol = *symbol - kMostTokens + spec.tokens.size();
    }
  }
  return std::move(spec);
}

const AddedToken* SpecBuilder::find_added(const std::string& token) const {
  const auto found = added_positions_.find(find(token));
  return found == added_positions_.end() ? nullptr : &spec.added_tokens[found->second];
}

void SpecBuilder::add_token(const std::string& token, AddedToken flags) {
  if (token.empty()) return;
  if (find(token) < 0) {
    const bool is_free = flags.id >= 0 && (flags.id >= spec.tokens.size() || spec.tokens[flags.id].empty());
    put_token(is_free ? flags.id : spec.tokens.size(), token);
    spec.reserved_ids.push_back(find(token));
    if (!spec.scores.empty()) spec.scores.resize(spec.tokens.size());
  }
  flags.id = find(token);
  const auto [position, is_new] = added_positions_.emplace(flags.id, spec.added_tokens.size());
  if (is_new) spec.added_tokens.emplace_back();
  spec.added_tokens[position->second] = flags;
}

bool is_among(std::string_view word, std::string_view list) {
  return std::ranges::count(io::split(list, " "), word) > 0;
}

AddedToken flags_of(const Config& entry, bool special) {
  special = entry.flag("special", special);
  return {.id = -1,
          .special = special,
          .normalized = entry.flag("normalized", !special),
          .single_word = entry.flag("single_word", false),
          .strip_left = entry.flag("lstrip", false),
          .strip_right = entry.flag("rstrip", false)};
}

std::vector<TokenizerStep> bert_normalizers(bool clean, bool space_ideographs, bool strip_accents,
                                            bool lowercase) {
  std::vector<TokenizerStep> steps;
  if (clean) steps.push_back({StepKind::CleanText});
  if (space_ideographs) steps.push_back({StepKind::SpaceIdeographs});
  if (strip_accents) steps.insert(steps.end(), {{StepKind::Nfd}, {StepKind::DropNonspacingMarks}});
  if (lowercase) steps.push_back({StepKind::Lowercase});
  return steps;
}

void append_byte_level(std::vector<TokenizerStep>& steps, bool add_prefix_space, bool split) {
  if (add_prefix_space) steps.push_back({StepKind::EnsurePrefix, " "});
  if (split) steps.push_back({StepKind::SplitGpt2});
  steps.push_back({StepKind::SpellBytes});
}

void append_metaspace(std::vector<TokenizerStep>& steps, const std::string& mark,
                      std::optional<StepKind> prefix, bool split) {
  steps.push_back({StepKind::Replace, " ", mark});
  if (prefix) steps.push_back({*prefix, mark});
  if (split) steps.push_back({StepKind::SplitText, mark, "", Delimiter::JoinNext});
}

void frame_as_bert(TokenizerSpec& spec, int32_t first, int32_t separator) {
  spec.pair_template = spec.single_template = {{first}, {TemplateItem::kFirstText}, {separator}};
  spec.pair_template.insert(spec.pair_template.end(), {{TemplateItem::kSecondText, 1}, {separator, 1}});
}

void frame_as_roberta(TokenizerSpec& spec, int32_t first, int32_t separator) {
  spec.pair_template = spec.single_template = {{first}, {TemplateItem::kFirstText}, {separator}};
  spec.pair_template.insert(spec.pair_template.end(),
                            {{separator}, {TemplateItem::kSecondText}, {separator}});
}

}  // namespace textlite::tokenizer_files

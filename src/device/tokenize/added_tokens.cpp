#include "device/tokenize/added_tokens.h"

#include <algorithm>

#include "device/base/utf8.h"
#include "device/tokenize/unicode.h"

namespace textlite::tokenize {
namespace {

bool stands_alone(std::string_view text, size_t begin, size_t end) {
  return (begin == 0 || !is_in(CharClass::Word, previous(text, begin))) &&
         (end == text.size() || !is_in(CharClass::Word, utf8::next(text, end)));
}

}  // namespace

AddedTokenFinder::AddedTokenFinder(const std::vector<AddedToken>& tokens, const Vocabulary& vocabulary,
                                   const Rewriter* normalizers) {
  std::vector<std::string> spellings;
  for (const AddedToken& token : tokens) {
    const std::string_view stored = vocabulary.spelling(token.id);
    if (token.normalized != (normalizers != nullptr) || stored.size() > Trie::kLongestPrefix) continue;
    std::string spelling = normalizers != nullptr ? normalizers->apply(stored) : std::string(stored);
    if (spelling.empty()) continue;
    if (first_bytes_.find(spelling[0]) == std::string::npos) first_bytes_ += spelling[0];
    starts_token_[static_cast<uint8_t>(spelling[0])] = true;
    spellings.push_back(std::move(spelling));
    tokens_.push_back(token);
  }
  std::vector<TrieKey> keys;
  keys.reserve(spellings.size());
  for (const std::string& spelling : spellings) keys.push_back({spelling, static_cast<int32_t>(keys.size())});
  trie_units_ = build_trie(std::move(keys));
}

size_t AddedTokenFinder::next_possible_start(std::string_view text, size_t position) const {
  if (first_bytes_.empty()) return text.size();
  if (first_bytes_.size() == 1) return std::min(text.find(first_bytes_[0], position), text.size());
  while (position < text.size() && !starts_token_[static_cast<uint8_t>(text[position])]) ++position;
  return position;
}

void AddedTokenFinder::split(std::string_view text, Visitor visit) const {
  const Trie trie(trie_units_, tokens_.size());
  size_t visited = 0;
  for (size_t position = 0; (position = next_possible_start(text, position)) < text.size();) {
    const Trie::Match match = trie.longest_prefix(text.substr(position));
    size_t begin = position;
    position += match ? match.length : 1;
    if (!match) continue;
    const AddedToken& token = tokens_[match.value];
    if (token.single_word && !stands_alone(text, begin, position)) continue;
    if (token.strip_left) begin = visited + skip_whitespace_back(text.substr(visited), begin - visited);
    if (token.strip_right) position = skip_whitespace(text, position);
    if (visited < begin) visit(kPlainText, visited, begin);
    visit(token.id, begin, position);
    visited = position;
  }
  if (visited < text.size()) visit(kPlainText, visited, text.size());
}

}  // namespace textlite::tokenize

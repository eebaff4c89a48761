#include "tools/quantize/trim_tokenizer.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "device/base/utf8.h"
#include "device/tokenize/tokenizer.h"
#include "device/tokenize/unicode.h"

namespace textlite {
namespace {

constexpr int32_t kFixedIdLimit = 1024;
constexpr size_t kFilledShare = 5;  // one token in this many
/// Multilingual vocabularies have 15,000, most of them rare ideographs.
constexpr size_t kMostCharacters = 6000;

// The token as text, with a space where a word begins or ends.
std::string spaced_spelling(const TokenizerSpec& spec, std::string_view token) {
  const std::string& prefix = spec.continuation_prefix;
  const std::string& suffix = spec.word_suffix;
  if (token.starts_with(tokenize::kSpaceMark))
    return " " + std::string(token.substr(tokenize::kSpaceMark.size()));
  if (!suffix.empty() && token.ends_with(suffix))
    return std::string(token.substr(0, token.size() - suffix.size())) + " ";
  return token.starts_with(prefix) ? std::string(token.substr(prefix.size())) : " " + std::string(token);
}

// Visits each run of three characters, packed into a number.
template <typename Visit>
void for_each_trigram(std::string_view text, Visit visit) {
  constexpr int kBits = 21;
  uint64_t window = 0;
  for (size_t position = 0, count = 1; position < text.size(); ++count) {
    window = ((window << kBits) | utf8::next(text, position)) & ((uint64_t{1} << (3 * kBits)) - 1);
    if (count >= 3) visit(window);
  }
}

/// Decides which symbols stay: the tokens, and then BPE's hidden symbols.
class TokenChoice {
 public:
  explicit TokenChoice(const TokenizerSpec& spec)
      : spec_(spec), kept_(spec.tokens.size() + spec.hidden_symbols.size()), parts_(kept_.size()) {
    for (const std::string& token : spec.tokens) spellings_.push_back(spaced_spelling(spec, token));
    for (const BpeMerge& merge : spec.merges)
      parts_[merge.merged].insert(parts_[merge.merged].end(), {merge.left, merge.right});
    if (spec.model == SubwordModel::SentencePieceBpe) find_implied_merges();
  }

  void keep_special_tokens() {
    const SpecialIds& roles = spec_.special_ids;
    std::vector<int32_t> ids{spec_.unknown_id, roles.unknown, roles.pad, roles.cls, roles.sep, roles.mask};
    for (const TemplateItem& item : spec_.single_template) ids.push_back(item.id);
    for (const TemplateItem& item : spec_.pair_template) ids.push_back(item.id);
    int32_t last_fixed = -1;
    for (const int32_t id : ids) {
      if (id >= 0) keep(id);
      if (id < kFixedIdLimit) last_fixed = std::max(last_fixed, id);
    }
    for (int32_t id = 0; id < last_fixed; ++id) keep(id);
    for (const AddedToken& token : spec_.added_tokens) keep(token.id);
    for (const int32_t id : spec_.reserved_ids) keep(id);
  }

  void keep_characters() {
    size_t characters = 0;
    for (const int32_t id : by_likelihood()) {
      std::string bare = spellings_[id];
      std::erase(bare, ' ');
      const bool is_byte = spec_.byte_fallback && spec_.tokens[id].starts_with("<0x");
      const bool is_character = !spec_.tokens[id].empty() && utf8::count_code_points(bare) <= 1;
      // Three bytes or more are past the alphabets.
      if (is_byte || (is_character && (++characters <= kMostCharacters || bare.size() < 3))) keep(id);
    }
  }

  void keep_tokens_of(std::span<const std::string> corpus) {
    const Tokenizer tokenizer(serialize_tokenizer(spec_));
    for (const std::string& text : corpus) {
      std::string spelled;
      for (const int32_t id : tokenizer.encode(text, {.add_special_tokens = false}).ids) {
        keep(id);
        spelled += spellings_[id];
      }
      for_each_trigram(spelled, [&](uint64_t trigram) { corpus_trigrams_.insert(trigram); });
    }
  }

  // A corpus never holds every word of its languages, but it does show how they are spelt.
  void keep_lookalikes() {
    for (const int32_t id : by_likelihood()) {
      if (kept_count_ >= spec_.tokens.size() / kFilledShare) return;
      size_t trigrams = 0;
      size_t seen = 0;
      for_each_trigram(spellings_[id], [&](uint64_t trigram) {
        ++trigrams;
        seen += corpus_trigrams_.count(trigram);
      });
      const bool is_short_ascii = spellings_[id].size() == 2;
      if (seen == trigrams && (trigrams > 0 || is_short_ascii)) keep(id);
    }
  }

  /// Ascending.
  std::vector<int32_t> kept() const {
    std::vector<int32_t> symbols;
    for (int32_t symbol = 0; symbol < std::ssize(kept_); ++symbol) {
      if (kept_[symbol]) symbols.push_back(symbol);
    }
    return symbols;
  }

 private:
  std::vector<int32_t> by_likelihood() const {
    std::vector<int32_t> ids(spec_.tokens.size());
    std::iota(ids.begin(), ids.end(), 0);
    if (spec_.scores.size() >= spec_.tokens.size()) {
      std::stable_sort(ids.begin(), ids.end(),
                       [&](int32_t a, int32_t b) { return spec_.scores[a] > spec_.scores[b]; });
    }
    return ids;
  }

  // SentencePiece merges any two pieces that make a third.
  void find_implied_merges() {
    std::unordered_map<std::string_view, int32_t> ids;
    for (int32_t id = 0; id < spec_.tokens.size(); ++id) ids[spec_.tokens[id]] = id;
    for (const auto& [token, id] : ids) {
      for (size_t cut = 1; cut < token.size(); ++cut) {
        const auto left = ids.find(token.substr(0, cut));
        const auto right = ids.find(token.substr(cut));
        if (left != ids.end() && right != ids.end())
          parts_[id].insert(parts_[id].end(), {left->second, right->second});
      }
    }
  }

  // BPE reaches a token only through its parts.
  void keep(int32_t symbol) {
    for (waiting_.push_back(symbol); !waiting_.empty();) {
      const int32_t next = waiting_.back();
      waiting_.pop_back();
      if (kept_[next]) continue;
      kept_[next] = true;
      ++kept_count_;
      waiting_.insert(waiting_.end(), parts_[next].begin(), parts_[next].end());
    }
  }

  const TokenizerSpec& spec_;
  std::vector<bool> kept_;
  size_t kept_count_ = 0;
  std::vector<std::vector<int32_t>> parts_;
  std::vector<std::string> spellings_;
  std::unordered_set<uint64_t> corpus_trigrams_;
  std::vector<int32_t> waiting_;
};

void renumber_tokens(TokenizerSpec& spec, const std::vector<int32_t>& new_ids) {
  const auto renumber = [&](int32_t& id) { id = id < 0 ? id : new_ids[id]; };
  std::erase_if(spec.merges, [&](const BpeMerge& merge) { return new_ids[merge.merged] < 0; });
  for (BpeMerge& merge : spec.merges)
    merge = {new_ids[merge.left], new_ids[merge.right], new_ids[merge.merged]};
  SpecialIds& roles = spec.special_ids;
  for (int32_t* id : {&spec.unknown_id, &roles.unknown, &roles.pad, &roles.cls, &roles.sep, &roles.mask})
    renumber(*id);
  for (AddedToken& token : spec.added_tokens) renumber(token.id);
  for (TemplateItem& item : spec.single_template) renumber(item.id);
  for (TemplateItem& item : spec.pair_template) renumber(item.id);
  for (int32_t& id : spec.reserved_ids) renumber(id);
  for (int32_t& id : spec.atomic_ids) renumber(id);
  std::erase(spec.atomic_ids, -1);
  std::ranges::sort(spec.atomic_ids);
}

/// The tokenizer of these symbols, in this order. Tokens must come before hidden symbols.
TokenizerSpec with_symbols(const TokenizerSpec& spec, std::span<const int32_t> symbols) {
  TokenizerSpec result = spec;
  result.tokens.clear();
  result.hidden_symbols.clear();
  result.scores.clear();
  std::vector<int32_t> new_ids(spec.tokens.size() + spec.hidden_symbols.size(), -1);
  for (const int32_t symbol : symbols) {
    new_ids[symbol] = result.tokens.size() + result.hidden_symbols.size();
    if (symbol < spec.scores.size()) result.scores.push_back(spec.scores[symbol]);
    if (symbol < spec.tokens.size()) {
      result.tokens.push_back(spec.tokens[symbol]);
    } else {
      result.hidden_symbols.push_back(spec.hidden_symbols[symbol - spec.tokens.size()]);
    }
  }
  renumber_tokens(result, new_ids);
  return result;
}

}  // namespace

TrimmedTokenizer trim_tokenizer(const TokenizerSpec& spec, std::span<const std::string> corpus,
                                std::span<const std::string> held_out) {
  TokenChoice choice(spec);
  choice.keep_tokens_of(corpus);
  choice.keep_special_tokens();
  choice.keep_characters();
  choice.keep_lookalikes();
  const std::vector<int32_t> first = choice.kept();

  choice.keep_tokens_of(held_out);
  std::vector<int32_t> symbols = first;
  std::ranges::set_difference(choice.kept(), first, std::back_inserter(symbols));
  const auto hidden = std::stable_partition(symbols.begin(), symbols.end(),
                                            [&](int32_t symbol) { return symbol < std::ssize(spec.tokens); });
  return {with_symbols(spec, symbols), with_symbols(spec, first), std::vector(symbols.begin(), hidden)};
}

}  // namespace textlite

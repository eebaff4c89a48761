#include "device/tokenize/pipeline.h"

#include <algorithm>
#include <array>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/tokenize/unicode.h"

namespace textlite::tokenize {
namespace {

bool stands_alone(std::string_view text, size_t begin, size_t end) {
  return (begin == 0 || !is_in(CharClass::Word, previous(text, begin))) &&
         (end == text.size() || !is_in(CharClass::Word, utf8::next(text, end)));
}

/// Finds added tokens in a text: the leftmost first, and there the longest.
class AddedTokenFinder {
 public:
  static constexpr int32_t kPlainText = -1;
  using Visitor = FunctionRef<void(int32_t id, size_t begin, size_t end)>;

  /// With `normalizers`, finds the tokens that are marked as normalized; without, the others.
  AddedTokenFinder(const std::vector<AddedToken>& tokens, const Vocabulary& vocabulary,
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
    for (const std::string& spelling : spellings)
      keys.push_back({spelling, static_cast<int32_t>(keys.size())});
    trie_units_ = build_trie(std::move(keys));
  }

  bool empty() const { return tokens_.empty(); }

  /// Visits the tokens, and the stretches of plain text between them.
  void split(std::string_view text, Visitor visit) const {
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

 private:
  size_t next_possible_start(std::string_view text, size_t position) const {
    if (first_bytes_.empty()) return text.size();
    if (first_bytes_.size() == 1) return std::min(text.find(first_bytes_[0], position), text.size());
    while (position < text.size() && !starts_token_[static_cast<uint8_t>(text[position])]) ++position;
    return position;
  }

  std::vector<AddedToken> tokens_;
  std::vector<uint32_t> trie_units_;
  std::array<bool, 256> starts_token_{};
  std::string first_bytes_;
};

// No step looks this far past the word after next, so a text may be cut here without changing its start.
constexpr size_t kLookAhead = 2 * Trie::kLongestPrefix;
constexpr size_t kAmpleBytesPerToken = 16;
// The steps keep some 50 bytes for each byte of text, so a longer one is read a block at a time.
constexpr size_t kBlockBytes = size_t{128} << 10;

size_t character_start(std::string_view text, size_t position) {
  position = std::min(position, text.size());
  for (int back = 0;
       back < 3 && position > 0 && position < text.size() && is_continuation_byte(text[position]); ++back)
    --position;
  return position;
}

// A block ends with a word, whose tokens may depend on all of it. Only a word past this reach is cut.
size_t end_of_block(std::string_view text, size_t begin) {
  constexpr size_t kReach = 4 * kBlockBytes;
  const std::string_view rest = text.substr(std::min(begin + kBlockBytes, text.size()), kReach);
  const auto is_space = [](char c) { return c == ' ' || c == '\n'; };
  const auto space = std::find_if(std::ranges::find_if_not(rest, is_space), rest.end(), is_space);
  const size_t extra = space - rest.begin();
  return begin + kBlockBytes + (extra < kReach ? extra : 0);
}

[[noreturn]] void fail_as_too_long() {
  fail(ErrorCode::TooLarge, "a text is past the limit of {} MiB; give it in parts", kMaxTextBytes >> 20);
}

/// The stages refer to one another, so they stay where they were made.
struct Stages {
  Stages(const TokenizerSpec& spec, const Vocabulary& tokens) : settings(spec), vocabulary(tokens) {}

  const TokenizerSpec& settings;
  const Vocabulary& vocabulary;
  Rewriter normalizers{settings.normalizers};
  std::vector<Step> splitters{settings.splitters.begin(), settings.splitters.end()};
  AddedTokenFinder raw_tokens{settings.added_tokens, vocabulary, nullptr};
  AddedTokenFinder normalized_tokens{settings.added_tokens, vocabulary, &normalizers};
  ScanText scan = normalized_tokens.empty() ? bert_scanner(settings, vocabulary, normalizers) : nullptr;
};

/// The scratch space for one text.
class StagedText {
 public:
  StagedText(const Stages& stages, std::string_view text, TokenList& list)
      : stages_(stages), text_(text), list_(list) {}

  void add_all() {
    if (stages_.scan) return add_by_scanner();
    original_.assign_original(text_, 0);
    const AlignedView text = original_.view();
    stages_.raw_tokens.split(text.text, [&](int32_t id, size_t begin, size_t end) {
      if (id == AddedTokenFinder::kPlainText) return add_plain_text(text.slice(begin, end));
      add_added_token(id, text.origin_of(begin, end));
    });
  }

 private:
  void add_by_scanner() {
    const auto fall_back = [&](size_t begin, size_t end) {
      original_.assign_original(text_.substr(begin, end - begin), begin);
      add_plain_text(original_.view());
    };
    stages_.raw_tokens.split(text_, [&](int32_t id, size_t begin, size_t end) {
      if (id == AddedTokenFinder::kPlainText)
        return stages_.scan(text_.substr(0, end), begin, list_, fall_back);
      add_added_token(id, {static_cast<uint32_t>(begin), static_cast<uint32_t>(end)});
    });
  }

  void add_added_token(int32_t id, TextSpan span) {
    if (!list_.begin_word()) return;
    list_.add(id, span);
    list_.end_word();
  }

  void add_plain_text(AlignedView raw) {
    if (list_.cut_short) return;
    if (!cut_) cut_ = subword_cutter(stages_.settings, stages_.vocabulary);
    word_buffers_.resize(stages_.splitters.size(), AlignedText(most_bytes_));
    const AlignedView text = stages_.normalizers.apply(raw, first_buffer_, second_buffer_);
    stages_.normalized_tokens.split(text.text, [&](int32_t id, size_t begin, size_t end) {
      if (id == AddedTokenFinder::kPlainText) return add_words(text.slice(begin, end), 0);
      add_added_token(id, text.origin_of(begin, end));
    });
  }

  // Applies the splitters from `level` on.
  void add_words(AlignedView text, size_t level) {
    if (text.empty() || list_.cut_short) return;
    if (level == stages_.splitters.size()) return add_subwords(text);
    const Step& step = stages_.splitters[level];
    if (step.splits()) {
      return step.split(text.text,
                        [&](size_t begin, size_t end) { add_words(text.slice(begin, end), level + 1); });
    }
    AlignedText& rewritten = word_buffers_[level];
    rewritten.clear();
    step.rewrite(text, rewritten);
    rewritten_bytes_ += rewritten.view().size();
    if (rewritten_bytes_ > uint64_t{most_bytes_} * word_buffers_.size()) fail_to_bound_growth();
    add_words(rewritten.view(), level + 1);
  }

  void add_subwords(AlignedView word) {
    if (!list_.begin_word()) return;
    for (const Subword& subword : cut_(word.text)) {
      list_.add(subword.id, word.origin_of(subword.begin, subword.end));
    }
    list_.end_word();
  }

  const Stages& stages_;
  std::string_view text_;
  TokenList& list_;
  size_t most_bytes_ = AlignedText::limit_for(text_.size());
  AlignedText original_{most_bytes_};
  AlignedText first_buffer_{most_bytes_};
  AlignedText second_buffer_{most_bytes_};
  std::vector<AlignedText> word_buffers_;
  uint64_t rewritten_bytes_ = 0;
  CutWord cut_;
};

TokenList tokens_at_once(const Stages& stages, std::string_view text, size_t limit) {
  TokenList list{.limit = limit};
  list.tokens.reserve(std::min(limit, text.size() / 2) + 8);
  StagedText(stages, text, list).add_all();
  return list;
}

// Each block is read with a margin on both sides, and gives the tokens that begin inside it.
TokenList tokens_by_block(const Stages& stages, std::string_view text, size_t limit) {
  TokenList list{.limit = limit};
  for (size_t seam = 0, next = 0; seam < text.size() && !list.cut_short; seam = next) {
    if (seam >= kMaxTextBytes) fail_as_too_long();
    const auto begin = static_cast<uint32_t>(character_start(text, seam - std::min(seam, kLookAhead)));
    next = end_of_block(text, seam);
    const size_t end = character_start(text, next + kLookAhead);
    int32_t last_word = -1;
    for (const Token& token : tokens_at_once(stages, text.substr(begin, end - begin), SIZE_MAX).tokens) {
      const TextSpan span{token.span.begin + begin, token.span.end + begin};
      if (span.begin >= next || list.cut_short) break;
      if (span.begin >= seam) {
        list.word_count += token.word - last_word;
        list.tokens.push_back({token.id, list.word_count - 1, span});
        list.cut_short = list.tokens.size() > limit;
      } else if (span.end > seam && !list.tokens.empty() && list.tokens.back().id == token.id) {
        list.tokens.back().span.end = span.end;  // an unknown word may be longer than any margin
      }
      last_word = token.word;
    }
  }
  return list;
}

TokenList tokens_of(const Stages& stages, std::string_view text, size_t limit) {
  // The start of a long text usually holds enough tokens, well before its end.
  const size_t ample = kAmpleBytesPerToken * std::min(limit, kBlockBytes) + 2 * kLookAhead;
  if (ample < std::min(text.size(), kBlockBytes)) {
    TokenList list = tokens_at_once(stages, text.substr(0, ample), limit);
    if (list.cut_short && (list.tokens.empty() || list.tokens.back().span.end + kLookAhead < ample))
      return list;
  }
  if (text.size() <= kBlockBytes) return tokens_at_once(stages, text, limit);
  if (text.size() > kMaxTextBytes && limit >= text.size()) fail_as_too_long();
  return tokens_by_block(stages, text, limit);
}

}  // namespace

Pipeline make_pipeline(const TokenizerSpec& settings, const Vocabulary& vocabulary) {
  const auto stages = std::make_shared<const Stages>(settings, vocabulary);
  return [stages](std::string_view text, size_t limit) { return tokens_of(*stages, text, limit); };
}

}  // namespace textlite::tokenize

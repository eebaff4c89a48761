#include "device/tokenize/pipeline.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/tokenize/subwords.h"
#include "device/tokenize/unicode.h"

namespace textlite::tokenize {
namespace {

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

}  // namespace

/// The scratch space for one text.
class Pipeline::Run {
 public:
  Run(const Pipeline& pipeline, std::string_view text, TokenList& list)
      : pipeline_(pipeline),
        text_(text),
        list_(list),
        original_(AlignedText::limit_for(text.size())),
        first_buffer_(original_),
        second_buffer_(original_),
        cutter_(pipeline.settings(), pipeline.vocabulary()) {}

  void add_all() {
    if (pipeline_.bert_scanner_) return add_by_scanner(*pipeline_.bert_scanner_);
    original_.assign_original(text_, 0);
    const AlignedView text = original_.view();
    pipeline_.raw_tokens_.split(text.text, [&](int32_t id, size_t begin, size_t end) {
      if (id == AddedTokenFinder::kPlainText) return add_plain_text(text.slice(begin, end));
      add_added_token(id, text.origin_of(begin, end));
    });
  }

 private:
  void add_by_scanner(const BertScanner& scanner) {
    const auto fall_back = [&](size_t begin, size_t end) {
      original_.assign_original(text_.substr(begin, end - begin), begin);
      add_plain_text(original_.view());
    };
    pipeline_.raw_tokens_.split(text_, [&](int32_t id, size_t begin, size_t end) {
      if (id == AddedTokenFinder::kPlainText)
        return scanner.scan(text_.substr(0, end), begin, list_, fall_back);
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
    word_buffers_.resize(pipeline_.splitters_.size(), AlignedText(AlignedText::limit_for(text_.size())));
    const AlignedView text = pipeline_.normalizers_.apply(raw, first_buffer_, second_buffer_);
    pipeline_.normalized_tokens_.split(text.text, [&](int32_t id, size_t begin, size_t end) {
      if (id == AddedTokenFinder::kPlainText) return add_words(text.slice(begin, end), 0);
      add_added_token(id, text.origin_of(begin, end));
    });
  }

  // Applies the splitters from `level` on.
  void add_words(AlignedView text, size_t level) {
    if (text.empty() || list_.cut_short) return;
    if (level == pipeline_.splitters_.size()) return add_subwords(text);
    const Step& step = pipeline_.splitters_[level];
    if (step.splits()) {
      return step.split(text.text,
                        [&](size_t begin, size_t end) { add_words(text.slice(begin, end), level + 1); });
    }
    AlignedText& rewritten = word_buffers_[level];
    rewritten.clear();
    step.rewrite(text, rewritten);
    rewritten_bytes_ += rewritten.view().size();
    if (rewritten_bytes_ > uint64_t{AlignedText::limit_for(text_.size())} * word_buffers_.size())
      fail_to_bound_growth();
    add_words(rewritten.view(), level + 1);
  }

  void add_subwords(AlignedView word) {
    if (!list_.begin_word()) return;
    for (const Subword& subword : cutter_.cut(word.text)) {
      list_.add(subword.id, word.origin_of(subword.begin, subword.end));
    }
    list_.end_word();
  }

  const Pipeline& pipeline_;
  std::string_view text_;
  TokenList& list_;
  AlignedText original_;
  AlignedText first_buffer_;
  AlignedText second_buffer_;
  std::vector<AlignedText> word_buffers_;
  uint64_t rewritten_bytes_ = 0;
  SubwordCutter cutter_;
};

Pipeline::Pipeline(const Bytes& serialized)
    : tokenizer_(open_tokenizer(serialized)),
      normalizers_(settings().normalizers),
      splitters_(settings().splitters.begin(), settings().splitters.end()),
      raw_tokens_(settings().added_tokens, vocabulary(), nullptr),
      normalized_tokens_(settings().added_tokens, vocabulary(), &normalizers_) {
  if (normalized_tokens_.empty() && BertScanner::suits(settings(), vocabulary())) {
    bert_scanner_.emplace(settings(), vocabulary(), normalizers_);
  }
}

TokenList Pipeline::tokens_at_once(std::string_view text, size_t limit) const {
  TokenList list{.limit = limit};
  list.tokens.reserve(std::min(limit, text.size() / 2) + 8);
  Run(*this, text, list).add_all();
  return list;
}

// Each block is read with a margin on both sides, and gives the tokens that begin inside it.
TokenList Pipeline::tokens_by_block(std::string_view text, size_t limit) const {
  TokenList list{.limit = limit};
  for (size_t seam = 0, next = 0; seam < text.size() && !list.cut_short; seam = next) {
    if (seam >= kMaxTextBytes) fail_as_too_long();
    const auto begin = static_cast<uint32_t>(character_start(text, seam - std::min(seam, kLookAhead)));
    next = end_of_block(text, seam);
    const size_t end = character_start(text, next + kLookAhead);
    int32_t last_word = -1;
    for (const Token& token : tokens_at_once(text.substr(begin, end - begin), SIZE_MAX).tokens) {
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

TokenList Pipeline::tokens_of(std::string_view text, size_t limit) const {
  // The start of a long text usually holds enough tokens, well before its end.
  const size_t ample = kAmpleBytesPerToken * std::min(limit, kBlockBytes) + 2 * kLookAhead;
  if (ample < std::min(text.size(), kBlockBytes)) {
    TokenList list = tokens_at_once(text.substr(0, ample), limit);
    if (list.cut_short && (list.tokens.empty() || list.tokens.back().span.end + kLookAhead < ample))
      return list;
  }
  if (text.size() <= kBlockBytes) return tokens_at_once(text, limit);
  if (text.size() > kMaxTextBytes && limit >= text.size()) fail_as_too_long();
  return tokens_by_block(text, limit);
}

}  // namespace textlite::tokenize

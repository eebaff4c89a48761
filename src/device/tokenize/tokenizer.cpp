#include "device/tokenize/tokenizer.h"

#include <algorithm>
#include <array>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/tokenize/pipeline.h"
#include "device/tokenize/unicode.h"

namespace textlite {
namespace {

using tokenize::Token;
using tokenize::TokenList;
using TokenSpan = std::span<const Token>;

/// One text of an input, and the tokens of it that go in.
struct Sequence {
  std::string_view text;
  TokenSpan tokens;
};

// Hugging Face's rule: the shorter text stays whole if it takes at most half the room.
std::pair<size_t, size_t> share_longest_first(size_t first, size_t second, size_t room) {
  if (first + second <= room) return {first, second};
  const size_t shorter = std::min({first, second, room / 2});
  return first > second ? std::pair(room - shorter, shorter) : std::pair(shorter, room - shorter);
}

size_t room_for_text(size_t max_length, size_t special_count) {
  if (max_length < special_count) {
    fail(ErrorCode::BadInput, "a length of {} has no room for the tokenizer's {} special tokens; raise it",
         max_length, special_count);
  }
  return max_length - special_count;
}

std::string as_valid_utf8(std::string_view bytes) {
  std::string text;
  bool in_broken_character = false;
  for (size_t position = 0; position < bytes.size();) {
    const size_t begin = position;
    const char32_t c = utf8::next(bytes, position);
    const bool continues = tokenize::is_continuation_byte(bytes[begin]);
    if (!(continues && in_broken_character)) utf8::append(text, c);
    if (!continues) in_broken_character = c == utf8::kReplacement && position == begin + 1;
  }
  return text;
}

std::string bytes_spelled_by(std::string_view token) {
  std::string bytes;
  for (size_t position = 0; position < token.size();) {
    const int byte = tokenize::byte_spelled_by(utf8::next(token, position));
    if (byte < 0) return std::string(token);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace

struct Tokenizer::Parts {
  explicit Parts(const Bytes& serialized) : stored(tokenize::open_tokenizer(serialized)) {}

  const TokenizerSpec& settings() const { return stored.settings; }

  const AddedToken* added_token(int32_t id) const {
    const auto& tokens = settings().added_tokens;
    const auto found = std::ranges::find(tokens, id, &AddedToken::id);
    return found == tokens.end() ? nullptr : &*found;
  }

  TokenList tokens_of(std::string_view text, size_t max_length) const {
    return pipeline(text, settings().truncate_left ? SIZE_MAX : max_length);
  }

  // Reads on until it is clear which text is the longer, since that one gets an odd place.
  std::pair<TokenList, TokenList> comparable_tokens_of(std::string_view first, std::string_view second,
                                                       size_t limit) const {
    for (;; limit = 4 * limit + 1) {
      std::pair lists(tokens_of(first, limit), tokens_of(second, limit));
      const bool first_leads = lists.first.tokens.size() > lists.second.tokens.size();
      if (!(first_leads ? lists.second : lists.first).cut_short) return lists;
    }
  }

  TokenSpan keep(const TokenList& list, size_t count) const {
    return settings().truncate_left ? TokenSpan(list.tokens).last(count)
                                    : TokenSpan(list.tokens).first(count);
  }

  // Byte-level tokens hold the space before their word, which offsets leave out.
  TextSpan trimmed(const Token& token, std::string_view text, bool is_first) const {
    const auto is_blank = [](char32_t c) {
      return c == tokenize::spelling_of_byte(' ') || tokenize::is_whitespace(c);
    };
    TextSpan span = token.span;
    if (span.begin >= span.end) return span;
    std::string_view spelling = stored.vocabulary.spelling(token.id);
    const std::string_view covered = text.substr(span.begin, span.end - span.begin);
    if (covered.size() > spelling.size() && covered.find(spelling) != std::string_view::npos) {
      spelling = covered;  // an added token, with the white space that it swallowed
    }
    size_t leading = 0;
    for (size_t at = 0; at < spelling.size() && is_blank(utf8::next(spelling, at));) ++leading;
    size_t trailing = 0;
    for (size_t at = spelling.size(); at > 0 && is_blank(tokenize::previous(spelling, at));) ++trailing;
    const bool keeps_prefix = settings().offset_trim == OffsetTrim::SpacesButPrefix;
    if (keeps_prefix && leading == 1 && (is_first || span.begin == 0)) leading = 0;

    size_t begin = 0;
    size_t end = covered.size();
    for (; leading > 0 && begin < end; --leading) utf8::next(covered, begin);
    for (; trailing > 0 && begin < end; --trailing) tokenize::previous(covered, end);
    return {static_cast<uint32_t>(span.begin + begin),
            static_cast<uint32_t>(span.begin + std::max(begin, end))};
  }

  void trace(const Sequence& sequence, int32_t number, size_t at, Encoding& encoding) const {
    const bool trims = settings().offset_trim != OffsetTrim::None;
    for (const Token& token : sequence.tokens) {
      encoding.word_ids[at] = token.word;
      encoding.sequence_ids[at] = number;
      encoding.offsets[at++] =
          trims ? trimmed(token, sequence.text, &token == sequence.tokens.data()) : token.span;
    }
  }

  Encoding assemble(std::span<const Sequence> sequences, const EncodeOptions& options = {}) const {
    const auto& items = sequences.size() == 2 ? settings().pair_template : settings().single_template;
    size_t size = options.add_special_tokens ? items.size() - sequences.size() : 0;
    for (const Sequence& sequence : sequences) size += sequence.tokens.size();
    Encoding encoding{.ids = std::vector<int32_t>(size), .type_ids = std::vector<int32_t>(size)};
    if (options.traces_tokens) {
      encoding.offsets.resize(size);
      encoding.word_ids.assign(size, Encoding::kNone);
      encoding.sequence_ids.assign(size, Encoding::kNone);
    }
    size_t at = 0;
    for (const TemplateItem& item : items) {
      if (item.id < 0) {
        const int32_t number = item.id == TemplateItem::kFirstText ? 0 : 1;
        const TokenSpan tokens = sequences[number].tokens;
        std::ranges::transform(tokens, encoding.ids.begin() + at, &Token::id);
        if (item.type_id != 0) std::fill_n(encoding.type_ids.begin() + at, tokens.size(), item.type_id);
        if (options.traces_tokens) trace(sequences[number], number, at, encoding);
        at += tokens.size();
      } else if (options.add_special_tokens) {
        encoding.ids[at] = item.id;
        encoding.type_ids[at++] = item.type_id;
      }
    }
    return encoding;
  }

  // Slides over the last of the sequences.
  std::vector<Encoding> windows(std::span<Sequence> sequences, size_t room, size_t stride) const {
    const TokenSpan all = sequences.back().tokens;
    if (all.size() > room && stride >= room) {
      fail(ErrorCode::BadInput,
           "a window with room for {} tokens cannot overlap the next by {}; lower the stride", room, stride);
    }
    std::vector<Encoding> encodings;
    for (size_t begin = 0;; begin += room - stride) {
      sequences.back().tokens = all.subspan(begin, std::min(room, all.size() - begin));
      encodings.push_back(assemble(sequences));
      if (all.size() - begin <= room) return encodings;
    }
  }

  tokenize::OpenTokenizer stored;
  tokenize::Pipeline pipeline = tokenize::make_pipeline(stored.settings, stored.vocabulary);
};

Tokenizer::Tokenizer(const Bytes& serialized) : parts_(std::make_shared<const Parts>(serialized)) {}

Encoding Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
  const size_t room =
      room_for_text(options.max_length, options.add_special_tokens ? special_token_count(false) : 0);
  const TokenList list = parts_->tokens_of(text, options.max_length);
  const Sequence sequence{text, parts_->keep(list, std::min(room, list.tokens.size()))};
  Encoding encoding = parts_->assemble({&sequence, 1}, options);
  encoding.truncated = list.cut_short || list.tokens.size() > room;
  return encoding;
}

Encoding Tokenizer::encode_pair(std::string_view first, std::string_view second,
                                const EncodeOptions& options) const {
  const size_t room =
      room_for_text(options.max_length, options.add_special_tokens ? special_token_count(true) : 0);
  const auto [first_list, second_list] = parts_->comparable_tokens_of(first, second, options.max_length);
  const size_t first_size = first_list.tokens.size();
  const size_t second_size = second_list.tokens.size();
  auto [first_kept, second_kept] = share_longest_first(first_size, second_size, room);
  if (options.spares_second && second_size < room) {
    second_kept = second_size;
    first_kept = std::min(first_size, room - second_size);
  }
  const std::array sequences{Sequence{first, parts_->keep(first_list, first_kept)},
                             Sequence{second, parts_->keep(second_list, second_kept)}};
  Encoding encoding = parts_->assemble(sequences, options);
  encoding.truncated = first_list.cut_short || second_list.cut_short || first_size + second_size > room;
  return encoding;
}

std::vector<Encoding> Tokenizer::encode_windows(std::string_view text, size_t max_length,
                                                size_t stride) const {
  const TokenList list = parts_->tokens_of(text, SIZE_MAX);
  Sequence sequence{text, list.tokens};
  return parts_->windows({&sequence, 1}, room_for_text(max_length, special_token_count(false)), stride);
}

std::vector<Encoding> Tokenizer::encode_pair_windows(std::string_view first, std::string_view second,
                                                     size_t max_length, size_t stride) const {
  const size_t room = room_for_text(max_length, special_token_count(true));
  const TokenList first_list = parts_->tokens_of(first, max_length);
  const TokenList second_list = parts_->tokens_of(second, SIZE_MAX);
  const size_t taken = first_list.tokens.size();
  if (taken >= room && taken + second_list.tokens.size() > room) {
    fail(ErrorCode::BadInput,
         "the first text alone fills the {} tokens that the model has room for; shorten it", room);
  }
  std::array sequences{Sequence{first, first_list.tokens}, Sequence{second, second_list.tokens}};
  return parts_->windows(sequences, room - taken, stride);
}

size_t Tokenizer::special_token_count(bool pair) const {
  return pair ? parts_->settings().pair_template.size() - 2 : parts_->settings().single_template.size() - 1;
}

int32_t Tokenizer::vocabulary_size() const { return parts_->stored.vocabulary.token_count; }

std::string_view Tokenizer::token(int32_t id) const {
  return id < vocabulary_size() ? parts_->stored.vocabulary.spelling(id) : std::string_view();
}

std::optional<int32_t> Tokenizer::find(std::string_view spelling) const {
  for (const int32_t id : parts_->settings().reserved_ids) {
    if (!spelling.empty() && token(id) == spelling) return id;
  }
  const int32_t id = parts_->stored.vocabulary.trie.find(spelling);
  return id >= 0 && id < vocabulary_size() ? std::optional(id) : std::nullopt;
}

std::string Tokenizer::decode(int32_t id) const {
  const TokenizerSpec& settings = parts_->settings();
  std::string text(token(id));
  if (parts_->added_token(id) != nullptr) return as_valid_utf8(text);
  if (settings.has_step(StepKind::SpellBytes)) return as_valid_utf8(bytes_spelled_by(text));
  if (text.ends_with(settings.word_suffix)) text.resize(text.size() - settings.word_suffix.size());
  if (settings.model != SubwordModel::WordPiece && text.starts_with(tokenize::kSpaceMark)) {
    text.erase(0, tokenize::kSpaceMark.size());
  }
  return as_valid_utf8(text);
}

bool Tokenizer::is_special(int32_t id) const {
  const AddedToken* added = parts_->added_token(id);
  return added != nullptr && added->special;
}

const SpecialIds& Tokenizer::special_ids() const { return parts_->settings().special_ids; }

bool Tokenizer::continues_word(const Encoding& encoding, size_t index, std::string_view text) const {
  const TokenizerSpec& settings = parts_->settings();
  const TextSpan span = encoding.offsets[index];
  if (encoding.ids[index] == settings.special_ids.unknown || span.begin > span.end ||
      span.end > text.size()) {
    return false;
  }
  if (!settings.continuation_prefix.empty()) {
    const std::string_view covered = text.substr(span.begin, span.end - span.begin);
    return utf8::count_code_points(token(encoding.ids[index])) != utf8::count_code_points(covered);
  }
  // Hugging Face gives no offsets for these tokenizers, and so no rule. Their words are reliable.
  if (!settings.word_suffix.empty())
    return index > 0 && encoding.word_ids[index] == encoding.word_ids[index - 1];
  return span.begin > 0 && text.substr(span.begin - 1, 2).find(' ') == std::string_view::npos;
}

}  // namespace textlite

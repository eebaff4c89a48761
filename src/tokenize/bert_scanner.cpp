#include "tokenize/bert_scanner.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>

#include "base/utf8.h"
#include "tokenize/unicode.h"

namespace textlite::tokenize {
namespace {

constexpr size_t kLearntCharacters = 0x10000;
constexpr uint8_t kNoLabel = 0xFE;  // never in UTF-8
constexpr size_t kLongestScannedWord = 256;

// Two-byte characters, which most alphabets have, need no call.
char32_t next_character(std::string_view text, size_t& position) {
  const auto lead = static_cast<uint8_t>(text[position]);
  if (lead >= 0xC2 && lead < 0xE0 && position + 1 < text.size() && is_continuation_byte(text[position + 1])) {
    position += 2;
    return ((lead & 0x1F) << 6) | (text[position - 1] & 0x3F);
  }
  return utf8::next(text, position);
}

}  // namespace

/// A normalized word. Three spare places let a character be stored without a loop.
struct BertScanner::Word {
  std::array<char, kLongestScannedWord + 3> bytes;
  std::array<TextSpan, kLongestScannedWord + 3> origins;
  size_t size = 0;
  size_t characters = 0;

  void append(Outcome outcome, TextSpan origin) {
    std::memcpy(&bytes[size], outcome.bytes.data(), outcome.bytes.size());
    origins[size] = origins[size + 1] = origins[size + 2] = origin;
    size += outcome.size;
    ++characters;
  }
};

bool BertScanner::suits(const TokenizerSpec& settings, const Vocabulary& vocabulary) {
  const auto ignores_context = [](const TokenizerStep& step) {
    return step.kind == StepKind::CleanText || step.kind == StepKind::SpaceIdeographs ||
           step.kind == StepKind::Nfd || step.kind == StepKind::DropNonspacingMarks ||
           step.kind == StepKind::DropMarks || step.kind == StepKind::Lowercase;
  };
  Trie::Node node = vocabulary.trie.root();
  return settings.model == SubwordModel::WordPiece && settings.unknown_id >= 0 &&
         !settings.word_length_in_bytes && vocabulary.token_count == vocabulary.spelling_ends.size() &&
         settings.splitters.size() == 1 && settings.splitters[0].kind == StepKind::SplitBert &&
         std::all_of(settings.normalizers.begin(), settings.normalizers.end(), ignores_context) &&
         vocabulary.trie.follow(node, settings.continuation_prefix);
}

BertScanner::BertScanner(const TokenizerSpec& settings, const Vocabulary& vocabulary,
                         const Rewriter& normalizers)
    : settings_(settings),
      normalizers_(normalizers),
      trie_(vocabulary.trie),
      root_(trie_.root()),
      continuation_root_(root_),
      reorders_marks_(settings.has_step(StepKind::Nfd)),
      // calloc leaves the pages untouched until they are used.
      learnt_(static_cast<uint32_t*>(std::calloc(kLearntCharacters, sizeof(uint32_t)))) {
  if (!learnt_) throw std::bad_alloc();
  trie_.follow(continuation_root_, settings.continuation_prefix);
  letter_labels_.fill(kNoLabel);
  for (char32_t c = 0; c < 0x80; ++c) {
    const Outcome outcome = learn(c);
    roles_[c] = outcome.role;
    if (outcome.role == Role::Letter) letter_labels_[c] = Trie::label_of(outcome.bytes[0]);
  }
}

BertScanner::Outcome BertScanner::learn(char32_t character) const {
  std::string text;
  utf8::append(text, character);
  text = normalizers_.apply(text);
  if (text.empty()) return Outcome{Role::Dropped};
  const size_t begin = skip_whitespace(text, 0);
  if (begin == text.size()) return Outcome{Role::Space};

  size_t end = begin;
  const char32_t result = utf8::next(text, end);
  const bool is_spaced = begin > 0 && end < text.size() && skip_whitespace(text, end) == text.size();
  Outcome outcome{is_spaced || is_in(CharClass::BertPunctuation, result) ? Role::Isolated : Role::Letter};
  const bool is_single = is_spaced || (begin == 0 && end == text.size());
  if (!is_single || end - begin > outcome.bytes.size() || (reorders_marks_ && combining_class(result) != 0)) {
    return Outcome{Role::Intricate};
  }
  outcome.size = text.copy(outcome.bytes.data(), end - begin, begin);
  return outcome;
}

inline BertScanner::Outcome BertScanner::outcome_of(char32_t character) const {
  if (character >= kLearntCharacters) return Outcome{Role::Intricate};
  uint32_t* entry = learnt_.get() + character;
  uint32_t bits = __atomic_load_n(entry, __ATOMIC_RELAXED);
  if (bits == 0) {
    bits = std::bit_cast<uint32_t>(learn(character));
    __atomic_store_n(entry, bits, __ATOMIC_RELAXED);
  }
  return std::bit_cast<Outcome>(bits);
}

// Walks the trie along the text itself. Returns the word's end, or `begin`, with nothing added, for a word
// that is not all ASCII letters or has no spelling.
inline size_t BertScanner::scan_ascii_word(std::string_view text, size_t begin, TokenList& list) const {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  const size_t old_size = list.tokens.size();
  const size_t limit =
      std::min(text.size(), begin + std::min<size_t>(settings_.max_word_length, kLongestScannedWord));
  Trie::Node node = root_;
  for (size_t start = begin;; node = continuation_root_) {
    Trie::Node longest;
    size_t end = start;
    for (size_t position = start;
         position < limit && trie_.follow(node, letter_labels_[bytes[position++]]);) {
      longest = node.ends_key ? node : longest;
      end = node.ends_key ? position : end;
    }
    const int32_t id = trie_.value(longest);
    if (id < 0) break;
    list.add(id, {static_cast<uint32_t>(start), static_cast<uint32_t>(end)});
    const Role next = end < text.size() ? roles_[bytes[end]] : Role::Space;
    if (next == Role::Space || next == Role::Isolated) {
      list.end_word();
      return end;
    }
    start = end;
  }
  list.tokens.resize(old_size);
  return begin;
}

size_t BertScanner::scan_any_word(std::string_view text, size_t begin, TokenList& list,
                                  RangeVisitor fall_back) const {
  Word word;
  size_t end = begin;
  while (end < text.size()) {
    size_t next = end;
    const Outcome outcome = outcome_of(next_character(text, next));
    if (outcome.role == Role::Intricate || word.size >= kLongestScannedWord) {
      while (next < text.size() && roles_[static_cast<uint8_t>(text[next])] != Role::Space) ++next;
      fall_back(begin, next);
      return next;
    }
    if (outcome.role == Role::Isolated && word.size > 0) break;
    if (outcome.size > 0) word.append(outcome, {static_cast<uint32_t>(end), static_cast<uint32_t>(next)});
    end = next;
    if (outcome.role == Role::Space || outcome.role == Role::Isolated) break;
  }
  if (word.size > 0 && list.begin_word()) add_word(word, list);
  return end;
}

void BertScanner::add_word(const Word& word, TokenList& list) const {
  const std::string_view text(word.bytes.data(), word.size);
  const size_t old_size = list.tokens.size();
  size_t position = 0;
  while (position < text.size() && word.characters <= settings_.max_word_length) {
    const Trie::Match match =
        trie_.longest_prefix(text.substr(position), position == 0 ? root_ : continuation_root_);
    if (!match) break;
    list.add(match.value, {word.origins[position].begin, word.origins[position + match.length - 1].end});
    position += match.length;
  }
  if (position < text.size()) {
    list.tokens.resize(old_size);
    list.add(settings_.unknown_id, {word.origins[0].begin, word.origins[word.size - 1].end});
  }
  list.end_word();
}

void BertScanner::scan(std::string_view text, size_t begin, TokenList& list, RangeVisitor fall_back) const {
  for (size_t position = begin; position < text.size() && !list.cut_short;) {
    const Role role = roles_[static_cast<uint8_t>(text[position])];
    if (role == Role::Space) {
      ++position;
      continue;
    }
    const size_t end = role == Role::Letter && !list.full ? scan_ascii_word(text, position, list) : position;
    position = end > position ? end : scan_any_word(text, position, list, fall_back);
  }
}

}  // namespace textlite::tokenize

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>

#include "device/base/short_vector.h"
#include "device/base/utf8.h"
#include "device/graph/dtype.h"
#include "device/tokenize/pipeline.h"
#include "device/tokenize/unicode.h"

namespace textlite::tokenize {
namespace {

constexpr uint8_t kNoLabel = 0xFE;  // never in UTF-8
constexpr size_t kLongestScannedWord = 256;
constexpr size_t kLongestRememberedWord = 12;
constexpr uint64_t kWordScrambler = 0x9E3779B97F4A7C15ULL;

// Sixteen bytes at once, on any instruction set.
using ByteBlock = ShortVector<uint8_t, 16>;
using BlockHalves = std::array<uint64_t, 2>;
constexpr ByteBlock kBlockPlaces{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
static_assert(std::endian::native == std::endian::little);

// All ones where a byte is one of the `count` from `first`.
ByteBlock within(ByteBlock block, uint8_t first, uint8_t count) {
  return std::bit_cast<ByteBlock>(block - first < count);
}

BlockHalves first_bytes(ByteBlock block, size_t count) {
  return std::bit_cast<BlockHalves>(block & within(kBlockPlaces, 0, count));
}

// A bit for each byte of all ones.
uint64_t bits_of_block(ByteBlock flags) {
  constexpr ByteBlock kBitOfPlace{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
  constexpr uint64_t kAddsUpBytes = 0x0101010101010101;
  const auto halves = std::bit_cast<BlockHalves>(flags & kBitOfPlace);
  return (halves[0] * kAddsUpBytes >> 56) | (halves[1] * kAddsUpBytes >> 56) << 8;
}

// Most alphabets take two bytes a character and most other scripts three, and these need no call.
char32_t next_character(std::string_view text, size_t& position) {
  const auto byte = [&](size_t i) -> char32_t { return static_cast<uint8_t>(text[position + i]); };
  if (byte(0) >= 0xC2 && position + 2 < text.size() && is_continuation_byte(text[position + 1])) {
    const char32_t two = ((byte(0) & 0x1F) << 6) | (byte(1) & 0x3F);
    const char32_t three = ((two << 6) | (byte(2) & 0x3F));
    if (byte(0) < 0xE0) {
      position += 2;
      return two;
    }
    if (byte(0) < 0xF0 && is_continuation_byte(text[position + 2]) && three >= 0x800 &&
        (three >> 11) != 0x1B) {
      position += 3;
      return three;
    }
  }
  return utf8::next(text, position);
}

/// BERT's normalizers, splitter and WordPiece in one pass over the text. What becomes of a character is
/// learnt from the ordinary steps when it is first met, so the two ways cannot disagree.
///
/// Each word takes the first of these ways that suits it:
///   1. a short ASCII word that is one token, and was met before, is found by its hash;
///   2. another ASCII word is matched where it stands;
///   3. a word whose characters each normalize to at most one is normalized first;
///   4. the rest goes through the ordinary steps.
class BertScanner {
 public:
  BertScanner(const TokenizerSpec& settings, const Vocabulary& vocabulary, const Rewriter& normalizers)
      : settings_(settings),
        vocabulary_(vocabulary),
        normalizers_(normalizers),
        root_(vocabulary.trie.root()),
        continuation_root_(root_),
        reorders_marks_(settings.has_step(StepKind::Nfd)),
        // calloc leaves the pages untouched until they are used.
        memory_(static_cast<Memory*>(std::calloc(1, sizeof(Memory))), std::free) {
    if (!memory_) throw std::bad_alloc();
    vocabulary.trie.follow(continuation_root_, settings.continuation_prefix);
    letter_labels_.fill(kNoLabel);
    for (char32_t c = 0; c < 0x80; ++c) {
      const Outcome outcome = learn(c);
      roles_[c] = outcome.role;
      if (outcome.role == Role::Letter) letter_labels_[c] = Trie::label_of(static_cast<char>(outcome.bytes));
    }
    capital_shift_ = letter_labels_['A'] - 'A';
  }

  void operator()(std::string_view text, size_t begin, TokenList& list, RangeVisitor fall_back) const {
    while (begin < text.size() && !list.cut_short) begin = scan_window(text, begin, list, fall_back);
  }

 private:
  // As wide as its neighbours in Outcome, or Windows would not pack them together.
  enum class Role : uint32_t { Unlearnt, Dropped, Letter, Intricate, Space, Isolated };
  static bool ends_word(Role role) { return role >= Role::Space; }

  /// What the normalizers make of one character.
  struct Outcome {
    Role role : 4;
    uint32_t size : 4 = 0;
    uint32_t bytes : 24 = 0;
  };

  /// A normalized word, and where each byte's character begins and ends in the text. Spare places let a
  /// character be stored without a loop.
  struct Word {
    std::array<char, kLongestScannedWord + 4> bytes;
    std::array<uint32_t, kLongestScannedWord + 4> begins;
    std::array<uint32_t, kLongestScannedWord + 4> ends;
    size_t size = 0;
    size_t characters = 0;

    void append(Outcome outcome, uint32_t begin, uint32_t end) {
      const uint32_t packed = outcome.bytes;
      std::memcpy(&bytes[size], &packed, sizeof packed);
      std::fill_n(&begins[size], 4, begin);
      std::fill_n(&ends[size], 4, end);
      size += outcome.size;
      ++characters;
    }
  };

  /// A run of ASCII letters and digits, normalized, or one ASCII symbol.
  struct ShortWord {
    BlockHalves bytes;  // with zeros after the word
    size_t size;

    size_t slot() const {
      constexpr int kSlotBits = std::countr_zero(std::tuple_size_v<decltype(Memory::words)>);
      return ((bytes[0] + std::rotl(bytes[1], 4)) * kWordScrambler) >> (64 - kSlotBits);
    }
  };

  /// 64 bytes of a text, and where their words lie. Knowing that beforehand lets the processor look up
  /// several words at once.
  struct Window {
    static constexpr size_t kSize = 64;

    /// With capitals normalized, and spaces after the end of the text.
    std::array<uint8_t, kSize + sizeof(ByteBlock)> bytes;
    /// A bit for each ASCII letter or digit.
    uint64_t letters = 0;
    /// A bit for the first of a run of those, and for every other byte but a space.
    uint64_t starts = 0;

    Window(std::string_view text, uint8_t capital_shift) {
      bytes.fill(' ');
      std::memcpy(bytes.data(), text.data(), std::min(text.size(), bytes.size()));
      for (size_t at = 0; at < std::min(text.size(), kSize); at += sizeof(ByteBlock)) {
        ByteBlock block = block_at(at);
        letters |= bits_of_block(within(block | 0x20, 'a', 26) | within(block, '0', 10)) << at;
        starts |= bits_of_block(~within(block, ' ', 1)) << at;
        block += within(block, 'A', 26) & capital_shift;
        std::memcpy(&bytes[at], &block, sizeof block);
      }
      starts &= ~(letters & letters << 1);
    }

    ByteBlock block_at(size_t at) const { return load_element<ByteBlock>(&bytes[at]); }
  };

  /// Filled as texts are read. Any thread may replace an entry at any time, and each stands on its own.
  struct Memory {
    /// Outcomes, by code point.
    std::array<uint32_t, 0x10000> characters;
    /// Words that are one token, by their hash.
    std::array<std::array<uint64_t, 2>, 0x4000> words;
  };

  Outcome learn(char32_t character) const {
    std::string text;
    utf8::append(text, character);
    text = normalizers_.apply(text);
    if (text.empty()) return Outcome{Role::Dropped};
    const size_t begin = skip_whitespace(text, 0);
    if (begin == text.size()) return Outcome{Role::Space};

    size_t end = begin;
    const char32_t result = utf8::next(text, end);
    const bool is_spaced = begin > 0 && end < text.size() && skip_whitespace(text, end) == text.size();
    const bool is_single = is_spaced || (begin == 0 && end == text.size());
    if (!is_single || end - begin > 3 || (reorders_marks_ && combining_class(result) != 0))
      return Outcome{Role::Intricate};
    uint32_t bytes = 0;
    std::memcpy(&bytes, &text[begin], end - begin);
    const bool is_isolated = is_spaced || is_in(CharClass::BertPunctuation, result);
    return Outcome{is_isolated ? Role::Isolated : Role::Letter, static_cast<uint32_t>(end - begin), bytes};
  }

  Outcome outcome_of(char32_t character) const {
    if (character >= memory_->characters.size()) return Outcome{Role::Intricate};
    uint32_t* entry = &memory_->characters[character];
    uint32_t bits = __atomic_load_n(entry, __ATOMIC_RELAXED);
    if (bits == 0) {
      bits = std::bit_cast<uint32_t>(learn(character));
      __atomic_store_n(entry, bits, __ATOMIC_RELAXED);
    }
    return std::bit_cast<Outcome>(bits);
  }

  // An entry is the word's twelve bytes and its id. The first half is scrambled with the second, so that
  // halves from two threads' entries make no word. -1 if the word is not remembered.
  int32_t recall(const ShortWord& word) const {
    const uint64_t* entry = memory_->words[word.slot()].data();
    const uint64_t second = __atomic_load_n(entry + 1, __ATOMIC_RELAXED);
    const uint64_t first = __atomic_load_n(entry, __ATOMIC_RELAXED) ^ (second * kWordScrambler);
    const bool is_same = ((first ^ word.bytes[0]) | ((second & UINT32_MAX) ^ word.bytes[1])) == 0;
    return is_same ? static_cast<int32_t>(second >> 32) : -1;
  }

  void remember(const ShortWord& word, int32_t id) const {
    if (word.size > kLongestRememberedWord) return;
    uint64_t* entry = memory_->words[word.slot()].data();
    const uint64_t second = word.bytes[1] | static_cast<uint64_t>(id) << 32;
    __atomic_store_n(entry + 1, second, __ATOMIC_RELAXED);
    __atomic_store_n(entry, word.bytes[0] ^ (second * kWordScrambler), __ATOMIC_RELAXED);
  }

  // Returns where the next window starts.
  size_t scan_window(std::string_view text, size_t begin, TokenList& list, RangeVisitor fall_back) const {
    const Window window(text.substr(begin), capital_shift_);
    for (uint64_t starts = window.starts; starts != 0;) {
      const size_t offset = std::countr_zero(starts);
      const size_t letters = std::countr_one(window.letters >> offset);
      const size_t position = begin + offset;
      if (offset > 0 && offset + letters == Window::kSize) return position;

      size_t end = 0;
      if (ends_word(roles_[window.bytes[offset + letters]]) && !list.full) {
        const size_t size = std::max<size_t>(letters, 1);
        const ShortWord word{first_bytes(window.block_at(offset), size), size};
        if (const int32_t id = recall(word); id >= 0) {
          list.add(id, {static_cast<uint32_t>(position), static_cast<uint32_t>(position + size)});
          list.end_word();
          starts &= starts - 1;
          continue;
        }
        end = scan_new_word(word, text, position, list, fall_back);
      } else {
        end = scan_any_word(text, position, list, fall_back);
      }
      if (list.cut_short || end - begin >= Window::kSize) return end;
      starts &= UINT64_MAX << (end - begin);
    }
    return begin + Window::kSize;
  }

  size_t scan_new_word(const ShortWord& word, std::string_view text, size_t begin, TokenList& list,
                       RangeVisitor fall_back) const {
    if (roles_[static_cast<uint8_t>(text[begin])] == Role::Space) return begin + 1;
    const size_t old_size = list.tokens.size();
    size_t end = scan_ascii_word(text, begin, list);
    if (end == begin) end = scan_any_word(text, begin, list, fall_back);
    if (list.tokens.size() == old_size + 1) remember(word, list.tokens.back().id);
    return end;
  }

  // Returns the word's end, or `begin`, with nothing added, for a word that is not all ASCII letters or has
  // no spelling.
  size_t scan_ascii_word(std::string_view text, size_t begin, TokenList& list) const {
    const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
    const size_t old_size = list.tokens.size();
    const size_t limit =
        std::min(text.size(), begin + std::min<size_t>(settings_.max_word_length, kLongestScannedWord));
    for (size_t start = begin;;) {
      const Trie::Match match =
          vocabulary_.trie.longest_path(start == begin ? root_ : continuation_root_, limit - start,
                                        [&](size_t i) { return letter_labels_[bytes[start + i]]; });
      if (!match) break;
      const size_t end = start + match.length;
      list.add(match.value, {static_cast<uint32_t>(start), static_cast<uint32_t>(end)});
      if (end == text.size() || ends_word(roles_[bytes[end]])) {
        list.end_word();
        return end;
      }
      start = end;
    }
    list.tokens.resize(old_size);
    return begin;
  }

  size_t scan_any_word(std::string_view text, size_t begin, TokenList& list, RangeVisitor fall_back) const {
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
      if (outcome.size > 0) word.append(outcome, end, next);
      end = next;
      if (ends_word(outcome.role)) break;
    }
    if (word.size > 0 && list.begin_word()) add_word(word, list);
    return end;
  }

  void add_word(const Word& word, TokenList& list) const {
    const std::string_view text(word.bytes.data(), word.size);
    const size_t old_size = list.tokens.size();
    size_t position = 0;
    while (position < text.size() && word.characters <= settings_.max_word_length) {
      const Trie::Match match =
          vocabulary_.trie.longest_prefix(text.substr(position), position == 0 ? root_ : continuation_root_);
      if (!match) break;
      list.add(match.value, {word.begins[position], word.ends[position + match.length - 1]});
      position += match.length;
    }
    if (position < text.size()) {
      list.tokens.resize(old_size);
      list.add(settings_.unknown_id, {word.begins[0], word.ends[word.size - 1]});
    }
    list.end_word();
  }

  const TokenizerSpec& settings_;
  const Vocabulary& vocabulary_;
  const Rewriter& normalizers_;
  Trie::Node root_;
  Trie::Node continuation_root_;
  bool reorders_marks_;
  /// What turns a capital into the letter that it normalizes to.
  uint8_t capital_shift_ = 0;
  /// By byte. Beyond ASCII, the role is Unlearnt and the label is one that no token has.
  std::array<Role, 256> roles_{};
  std::array<uint8_t, 256> letter_labels_{};
  std::shared_ptr<Memory> memory_;
};

}  // namespace

ScanText bert_scanner(const TokenizerSpec& settings, const Vocabulary& vocabulary,
                      const Rewriter& normalizers) {
  const auto ignores_context = [](const TokenizerStep& step) {
    return step.kind == StepKind::CleanText || step.kind == StepKind::SpaceIdeographs ||
           step.kind == StepKind::Nfd || step.kind == StepKind::DropNonspacingMarks ||
           step.kind == StepKind::DropMarks || step.kind == StepKind::Lowercase;
  };
  Trie::Node node = vocabulary.trie.root();
  const bool suits = settings.model == SubwordModel::WordPiece && settings.unknown_id >= 0 &&
                     !settings.word_length_in_bytes &&
                     vocabulary.token_count == vocabulary.spelling_ends.size() &&
                     settings.splitters.size() == 1 && settings.splitters[0].kind == StepKind::SplitBert &&
                     std::all_of(settings.normalizers.begin(), settings.normalizers.end(), ignores_context) &&
                     vocabulary.trie.follow(node, settings.continuation_prefix);
  return suits ? BertScanner(settings, vocabulary, normalizers) : ScanText();
}

}  // namespace textlite::tokenize

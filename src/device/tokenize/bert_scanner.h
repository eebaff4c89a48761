#pragma once

#include <array>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "device/tokenize/step.h"
#include "device/tokenize/token_list.h"
#include "device/tokenize/vocabulary.h"

namespace textlite::tokenize {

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
  static bool suits(const TokenizerSpec& settings, const Vocabulary& vocabulary);

  /// The arguments must outlive this.
  BertScanner(const TokenizerSpec& settings, const Vocabulary& vocabulary, const Rewriter& normalizers);

  /// Adds the tokens of `text` from `begin` on. `fall_back` is the fourth way.
  void scan(std::string_view text, size_t begin, TokenList& list, RangeVisitor fall_back) const;

 private:
  enum class Role : uint8_t { Unlearnt, Dropped, Letter, Intricate, Space, Isolated };
  static bool ends_word(Role role) { return role >= Role::Space; }

  /// What the normalizers make of one character.
  struct Outcome {
    Role role : 4;
    uint32_t size : 4 = 0;
    uint32_t bytes : 24 = 0;
  };
  struct Word;
  struct ShortWord;
  struct Window;

  /// Filled as texts are read. Any thread may replace an entry at any time, and each stands on its own.
  struct Memory {
    /// Outcomes, by code point.
    std::array<uint32_t, 0x10000> characters;
    /// Words that are one token, by their hash.
    std::array<std::array<uint64_t, 2>, 0x4000> words;
  };
  struct Free {
    void operator()(Memory* memory) const { std::free(memory); }
  };

  Outcome learn(char32_t character) const;
  Outcome outcome_of(char32_t character) const;

  int32_t recall(const ShortWord& word) const;
  void remember(const ShortWord& word, int32_t id) const;

  size_t scan_window(std::string_view text, size_t begin, TokenList& list, RangeVisitor fall_back) const;
  size_t scan_new_word(const ShortWord& word, std::string_view text, size_t begin, TokenList& list,
                       RangeVisitor fall_back) const;
  size_t scan_ascii_word(std::string_view text, size_t begin, TokenList& list) const;
  size_t scan_any_word(std::string_view text, size_t begin, TokenList& list, RangeVisitor fall_back) const;
  void add_word(const Word& word, TokenList& list) const;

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
  std::unique_ptr<Memory, Free> memory_;
};

}  // namespace textlite::tokenize

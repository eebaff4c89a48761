#pragma once

#include <array>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "tokenize/step.h"
#include "tokenize/token_list.h"
#include "tokenize/vocabulary.h"

namespace textlite::tokenize {

/// BERT's normalizers, splitter and WordPiece in one pass over the text. What becomes of a character is
/// learnt from the ordinary steps when it is first met, so the two ways cannot disagree.
class BertScanner {
 public:
  static bool suits(const TokenizerSpec& settings, const Vocabulary& vocabulary);

  /// The arguments must outlive this.
  BertScanner(const TokenizerSpec& settings, const Vocabulary& vocabulary, const Rewriter& normalizers);

  /// Adds the tokens of `text` from `begin` on. A rare stretch that needs the ordinary steps goes to
  /// `fall_back`.
  void scan(std::string_view text, size_t begin, TokenList& list, RangeVisitor fall_back) const;

 private:
  enum class Role : uint8_t { Unlearnt, Dropped, Space, Letter, Isolated, Intricate };

  /// What the normalizers make of one character.
  struct alignas(4) Outcome {
    Role role : 4;
    uint8_t size : 4;
    std::array<char, 3> bytes;
  };
  struct Word;
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  Outcome learn(char32_t character) const;
  Outcome outcome_of(char32_t character) const;

  size_t scan_ascii_word(std::string_view text, size_t begin, TokenList& list) const;
  size_t scan_any_word(std::string_view text, size_t begin, TokenList& list, RangeVisitor fall_back) const;
  void add_word(const Word& word, TokenList& list) const;

  const TokenizerSpec& settings_;
  const Rewriter& normalizers_;
  Trie trie_;
  Trie::Node root_;
  Trie::Node continuation_root_;
  bool reorders_marks_;
  /// By byte. Beyond ASCII, the role is Unlearnt and the label is one that no token has.
  std::array<Role, 256> roles_{};
  std::array<uint8_t, 256> letter_labels_{};
  /// By code point, for the Basic Multilingual Plane. Threads that race to fill an entry write the same.
  std::unique_ptr<uint32_t, Free> learnt_;
};

}  // namespace textlite::tokenize

#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "device/tokenize/step.h"
#include "device/tokenize/vocabulary.h"

namespace textlite::tokenize {

struct Token {
  int32_t id;
  int32_t word;
  TextSpan span;
};

/// The tokens of one text. It takes whole words until it has `limit` tokens.
struct TokenList {
  std::vector<Token> tokens;
  size_t limit = SIZE_MAX;
  int32_t word_count = 0;
  bool full = false;
  /// A word was turned away.
  bool cut_short = false;

  /// Whether to add the tokens of another word, and then call `end_word`.
  bool begin_word() {
    cut_short = full;
    return !full;
  }
  void add(int32_t id, TextSpan span) { tokens.push_back({id, word_count, span}); }
  void end_word() {
    ++word_count;
    full = tokens.size() >= limit;
  }
};

/// A token, and the bytes of its word that it stands for.
struct Subword {
  int32_t id;
  uint32_t begin;
  uint32_t end;
};

// What these three functions are given must outlive what they return.

/// From one text to its tokens, with no template: added tokens, normalizers, splitters, subwords. It stops
/// soon after `limit` tokens, and reads little more of the text.
using Pipeline = std::function<TokenList(std::string_view text, size_t limit)>;
Pipeline make_pipeline(const TokenizerSpec& settings, const Vocabulary& vocabulary);

/// Cuts a word, which is not empty, with the subword model. The result lasts until the next call, so each
/// thread needs its own.
using CutWord = std::function<const std::vector<Subword>&(std::string_view word)>;
CutWord subword_cutter(const TokenizerSpec& settings, const Vocabulary& vocabulary);

/// Adds the tokens of `text` from `begin` on, but leaves the words that need the ordinary steps to
/// `fall_back`.
using ScanText = std::function<void(std::string_view text, size_t begin, TokenList&, RangeVisitor fall_back)>;
/// A quick way for tokenizers like BERT's. Null for the others.
ScanText bert_scanner(const TokenizerSpec& settings, const Vocabulary& vocabulary,
                      const Rewriter& normalizers);

}  // namespace textlite::tokenize

#pragma once

#include <cstdint>
#include <vector>

#include "device/tokenize/encoding.h"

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

}  // namespace textlite::tokenize

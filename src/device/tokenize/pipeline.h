#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "device/tokenize/added_tokens.h"
#include "device/tokenize/bert_scanner.h"
#include "device/tokenize/step.h"
#include "device/tokenize/token_list.h"
#include "device/tokenize/vocabulary.h"

namespace textlite::tokenize {

/// From one text to its tokens, with no template: added tokens, normalizers, splitters, subwords.
class Pipeline {
 public:
  explicit Pipeline(const Bytes& serialized);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  const TokenizerSpec& settings() const { return tokenizer_.settings; }
  const Vocabulary& vocabulary() const { return tokenizer_.vocabulary; }

  /// Stops soon after `limit` tokens, and reads little more of the text.
  TokenList tokens_of(std::string_view text, size_t limit) const;

 private:
  class Run;

  TokenList tokens_at_once(std::string_view text, size_t limit) const;
  TokenList tokens_by_block(std::string_view text, size_t limit) const;

  OpenTokenizer tokenizer_;
  Rewriter normalizers_;
  std::vector<Step> splitters_;
  AddedTokenFinder raw_tokens_;
  AddedTokenFinder normalized_tokens_;
  std::optional<BertScanner> bert_scanner_;
};

}  // namespace textlite::tokenize

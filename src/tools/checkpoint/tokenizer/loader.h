#pragma once

#include <cstdint>
#include <optional>

#include "device/tokenize/spec.h"
#include "tools/checkpoint/checkpoint.h"

namespace textlite {

struct LoadedTokenizer {
  TokenizerSpec spec;
  /// Absent where the checkpoint states no real limit.
  std::optional<int64_t> model_max_length;
  /// Whether transformers passes token types to the model. If not, the templates' types are all 0.
  bool gives_types = false;
  /// For the user, where the checkpoint's files disagree. Otherwise empty.
  std::string warning;
};

/// Reads the tokenizer as the release of transformers that saved it does, with sentence-transformers'
/// arguments. Absent if the checkpoint has none. What textlite does not implement is refused by name.
std::optional<LoadedTokenizer> load_tokenizer(const Checkpoint& checkpoint);

/// Reads tokenizer.json alone, as the tokenizers library does.
LoadedTokenizer load_tokenizer_json(const Checkpoint& checkpoint);

/// The settings of sentence-transformers' Transformer module, under any name that they have had.
std::optional<Config> sentence_encoder_config(const Checkpoint& checkpoint);

/// Every file that may be part of a checkpoint's tokenizer.
inline constexpr const char* kTokenizerFiles[] = {
    // Vocabularies.
    "tokenizer.json", "vocab.txt", "vocab.json", "spiece.model", "spm.model", "sentencepiece.bpe.model",
    // What goes with one.
    "merges.txt", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"};

}  // namespace textlite

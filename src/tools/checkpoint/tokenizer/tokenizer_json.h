#pragma once

#include "tools/checkpoint/tokenizer/settings.h"
#include "tools/checkpoint/tokenizer/spec_builder.h"

namespace textlite::tokenizer_files {

/// Reads a tokenizer.json as the `tokenizers` library does, or with `switches` as a class of transformers 4
/// does: its switches, stated or not, beat the file's.
SpecBuilder read_tokenizer_json(const Config& file, const TokenizerSettings* switches);

/// Only what a class of transformers 5 keeps: the vocabulary, and SentencePiece's character map.
SpecBuilder read_json_vocabulary(const Config& file, bool with_added_tokens);

}  // namespace textlite::tokenizer_files

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "device/tokenize/spec.h"

namespace textlite {

struct TrimmedTokenizer {
  TokenizerSpec spec;
  /// As the corpus alone makes it. The tokens that it lacks come last in `spec`, so the two share their ids.
  TokenizerSpec without_held_out;
  /// The old id of each new id: the rows of the embedding table that stay.
  std::vector<int32_t> old_ids;
};

/// Keeps what the corpus and the held-out texts need, so that they get the same tokens as before. For other
/// text it keeps every special token, all but the rarest characters, and then the likeliest tokens spelt like
/// the corpus, up to a fifth of the vocabulary.
///
/// Special tokens among the first 1,024 ids keep their ids, since position arithmetic may depend on them.
/// Later ones, such as ModernBERT's [PAD], move: see the new `special_ids`.
TrimmedTokenizer trim_tokenizer(const TokenizerSpec& spec, std::span<const std::string> corpus,
                                std::span<const std::string> held_out = {});

}  // namespace textlite

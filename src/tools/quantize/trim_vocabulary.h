#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "device/graph/model_file.h"
#include "device/tokenize/spec.h"

namespace textlite::quantize {

struct TrimmedTokenizer {
  TokenizerSpec spec;
  /// As the corpus alone makes it. The tokens that it lacks come last in `spec`, so the two share their ids.
  TokenizerSpec without_held_out;
  /// The old id of each new id: the rows of the embedding table that stay.
  std::vector<int32_t> old_ids;
};

/// Keeps what the corpus and the held-out texts need, so that they get the same tokens as before. For other
/// text it keeps every special token, all but the rarest characters, and then the likeliest tokens spelt like
/// the corpus, up to a fifth of the vocabulary. With a number of `tokens` it fills up to that, or keeps only
/// the corpus's commonest: the other words are then spelt in pieces.
///
/// Special tokens among the first 1,024 ids keep their ids, since position arithmetic may depend on them.
/// Later ones, such as ModernBERT's [PAD], move: see the new `special_ids`.
TrimmedTokenizer trim_tokenizer(const TokenizerSpec& spec, std::span<const std::string> corpus,
                                std::span<const std::string> held_out = {},
                                std::optional<size_t> tokens = {});

struct TrimmedModel {
  /// For measuring: its tokenizer lacks the tokens that only the held-out texts need, so they are new to it.
  ModelFile model;
  /// With those tokens too.
  Bytes tokenizer;
  size_t tokens_before = 0;
  size_t tokens = 0;

  /// Puts `tokenizer` into `model`, or into a file that was made from it.
  void finish(ModelFile& file) const;
};

/// Keeps the tokens that `trim_tokenizer` chooses for the corpus. The word table, a fill-mask model's
/// decoder and the exact tokenizer change together; `mediapipe::add_support` then renews MediaPipe's copy.
/// Only for float files that textlite exported.
TrimmedModel trim_vocabulary(const ModelFile& model, std::vector<std::string> corpus,
                             std::span<const std::string> held_out, std::optional<size_t> tokens = {});

}  // namespace textlite::quantize

#pragma once

#include <span>
#include <string>

#include "device/graph/model_file.h"

namespace textlite::quantize {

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
                             std::span<const std::string> held_out);

}  // namespace textlite::quantize

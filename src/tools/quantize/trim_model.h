#pragma once

#include <span>
#include <string>

#include "device/graph/model_file.h"

namespace textlite::quantize {

struct TrimmedModel {
  ModelFile model;
  size_t tokens_before = 0;
  size_t tokens = 0;
};

/// Keeps the tokens that `trim_tokenizer` chooses for the corpus. The word table, a fill-mask model's
/// decoder, the exact tokenizer and MediaPipe's copy of it all change together. Only for float files that
/// textlite exported.
TrimmedModel trim_vocabulary(const ModelFile& model, std::vector<std::string> corpus);

}  // namespace textlite::quantize

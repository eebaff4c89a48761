#pragma once

#include <optional>

#include "device/base/bytes.h"
#include "device/ngrams/matrix.h"

namespace textlite::quantize {

struct LanguageTypes {
  /// Float32, Uint8 or Uint4; none keeps each table's own. A table of an odd width gets Uint8 for Uint4.
  std::optional<ngrams::MatrixType> embeddings;
  /// Float32 or BFloat16.
  ngrams::MatrixType layers = ngrams::MatrixType::BFloat16;
};

/// A lang_id.model with its matrices in these types, and all else as it was.
Bytes rewrite_language_identifier(const Bytes& file, const LanguageTypes& types);

}  // namespace textlite::quantize

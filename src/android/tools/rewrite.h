#pragma once

#include <optional>
#include <vector>

#include "android/runtime/annotator/span_network.h"
#include "device/base/bytes.h"
#include "device/ngrams/matrix.h"

// Writing Android's models again, with smaller matrices.

namespace textlite::android {

struct LanguageTypes {
  /// Float32, Uint8 or Uint4; none keeps each table's own. A table of an odd width gets Uint8 for Uint4.
  std::optional<ngrams::MatrixType> embeddings;
  /// Float32 or BFloat16.
  ngrams::MatrixType layers = ngrams::MatrixType::BFloat16;
};

/// A lang_id.model with its matrices in these types, and all else as it was.
Bytes rewrite_language_identifier(const Bytes& bytes, const LanguageTypes& types);

struct TableChanges {
  /// From 1 to 8; none keeps the width.
  std::optional<int32_t> bits;
  /// The share of the table's rows to drop, below 1. Their buckets then share one row, their mean.
  double prune = 0;
  /// How often each bucket occurs in typical text, if that is known. Rare ones are dropped sooner.
  std::vector<uint64_t> bucket_uses;
};

/// An annotator's file with its embedding table changed, and all else as it was. `table` is that file's.
Bytes rewrite_annotator(const Bytes& file, const BucketTable& table, const TableChanges& changes);

}  // namespace textlite::android

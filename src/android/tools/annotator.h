#pragma once

#include <optional>
#include <vector>

#include "android/runtime/annotator/bucket_table.h"

namespace textlite::quantize {

struct TableChanges {
  /// From 1 to 8; none keeps the width.
  std::optional<int32_t> bits;
  /// The share of the table's rows to drop, below 1. Their buckets then share one row, their mean.
  double prune = 0;
  /// How often each bucket occurs in typical text, if that is known. Rare ones are dropped sooner.
  std::vector<uint64_t> bucket_uses;
};

/// An annotator's file with its embedding table changed, and all else as it was. `table` is that file's.
Bytes rewrite_annotator(const Bytes& file, const android::BucketTable& table, const TableChanges& changes);

}  // namespace textlite::quantize

#include "device/ngrams/pruning_mask.h"

#include "device/base/error.h"

namespace textlite::ngrams {

PruningMask::PruningMask(std::span<const uint64_t> words, int32_t buckets, int32_t shared_row,
                         int32_t table_rows)
    : buckets_(buckets), shared_row_(shared_row) {
  if (buckets <= 0 || uint64_t{words.size()} * 64 < static_cast<uint64_t>(buckets)) {
    fail(ErrorCode::Damaged, "a pruning mask of {} bits cannot cover {} buckets", words.size() * 64, buckets);
  }
  for (int64_t first = 0; first < buckets; first += 64) {
    uint64_t kept = words[first / 64];
    if (buckets - first < 64) kept &= (uint64_t{1} << (buckets - first)) - 1;
    blocks_.push_back({kept, kept_buckets_});
    kept_buckets_ += std::popcount(kept);
  }
  if (kept_buckets_ > table_rows || shared_row < 0 || shared_row >= table_rows) {
    fail(
        ErrorCode::Damaged,
        "the pruning mask points past the table: it keeps {} buckets and sends the rest to row {}, but there "
        "are {} rows",
        kept_buckets_, shared_row, table_rows);
  }
}

}  // namespace textlite::ngrams

#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace textlite::ngrams {

/// Maps hash buckets to the rows of a table that kept only some of them. The kept buckets have the first
/// rows, in order, and all others share one row. Safe to share between threads.
class PruningMask {
 public:
  /// Bucket b is kept if bit b % 64 of word b / 64 is set. Throws ErrorCode::Damaged unless every bucket
  /// leads to one of `table_rows`.
  PruningMask(std::span<const uint64_t> words, int32_t buckets, int32_t shared_row, int32_t table_rows);

  int32_t buckets() const { return buckets_; }
  int32_t kept_buckets() const { return kept_buckets_; }

  /// These take constant time. `bucket` is below `buckets()`.
  bool keeps(int32_t bucket) const { return (blocks_[bucket / 64].kept >> (bucket % 64) & 1) != 0; }
  int32_t row_of(int32_t bucket) const { return keeps(bucket) ? kept_below(bucket) : shared_row_; }

 private:
  struct Block {
    uint64_t kept;
    int32_t kept_before;
  };

  int32_t kept_below(int32_t bucket) const {
    const Block& block = blocks_[bucket / 64];
    return block.kept_before + std::popcount(block.kept & ((uint64_t{1} << (bucket % 64)) - 1));
  }

  std::vector<Block> blocks_;
  int32_t buckets_;
  int32_t kept_buckets_ = 0;
  int32_t shared_row_;
};

}  // namespace textlite::ngrams

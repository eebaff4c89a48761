#pragma once

#include <cstddef>

// The contracts of attention whose products take 16-bit operands: bfloat16 or int16, as the instruction set
// multiplies faster. Their sums, the scores and the softmax stay in 32 bits.

namespace textlite::kernels {

/// The most queries and keys of one call.
inline constexpr int kRoundedQueries = 32;
inline constexpr int kRoundedKeys = 256;
/// Keys and columns are stored in whole groups of this many, and a range of keys starts at a group.
inline constexpr int kRoundedGroup = 32;

struct FloatRows {
  const float* data = nullptr;
  ptrdiff_t stride = 0;
  int rows = 0;
  int columns = 0;
};

/// The scores of some queries against a range of the stored keys, and later their weights.
struct ScoreBand {
  /// Has room for kRoundedQueries rows of whole groups.
  float* data = nullptr;
  size_t stride = 0;
  int queries = 0;
  int first_key = 0;
  int keys = 0;
};

/// out = kept * out + shares * weights x values, with a factor of each kind for each row.
struct WeightedValues {
  /// What `store_values` wrote, for so many rows and columns.
  const float* stored = nullptr;
  int rows = 0;
  int columns = 0;
  const float* shares = nullptr;
  /// Null where `out` holds nothing yet.
  const float* kept = nullptr;
  float* out = nullptr;
  size_t out_stride = 0;
};

struct RoundedAttentionKernels {
  /// These write half a float for each value of the whole groups, after a float for each column.
  void (*store_keys)(const FloatRows& keys, float* to);
  void (*store_values)(const FloatRows& values, float* to);
  /// `work` has half a float for each value of kRoundedQueries rows of whole groups.
  void (*score)(const FloatRows& queries, float scale, const float* stored_keys, const ScoreBand& band,
                float* work);
  /// As `FloatGemmKernels::exponentiate_rows`, but it leaves weights that only `add_values` can read.
  void (*exponentiate)(const ScoreBand& band, float* maxima, float* sums);
  void (*add_values)(const ScoreBand& weights, const WeightedValues& job);
};

}  // namespace textlite::kernels

#pragma once

#include <span>

#include "device/kernels/gemm.h"
#include "device/kernels/kernel_table.h"
#include "device/kernels/key_band.h"

namespace textlite::kernels {

/// Added to the scores, times `factor`. A stride of 0 repeats one row for every query.
struct ScoreBias {
  const float* data = nullptr;
  int64_t query_stride = 0;
  float factor = 1;
};

/// Scaled dot-product attention, for one head of one text:
/// out = softmax(scale * queries x transposed keys + biases + masks) x values.
struct AttentionHead {
  MatrixView queries;
  MatrixView keys;
  MatrixView values;
  float scale = 1;
  std::span<const ScoreBias> biases;
  float* out = nullptr;
  int64_t out_stride = 0;
  /// Otherwise the columns after this head's are fetched into the cache meanwhile.
  bool is_last = true;
  std::span<const KeyBand> masks;
  /// Grouped-query attention: so many heads, side by side in `queries` and `out`, read these keys and values.
  int64_t group = 1;
  /// The products may be taken in 16 bits, because the result is about to be rounded to 8.
  bool may_round = false;
};

/// In floats. `queries` counts those of a whole group.
int64_t attention_scratch(int64_t queries, int64_t keys, int64_t key_size, int64_t value_size);

/// Takes the keys in blocks, with an online softmax, and passes over those that the masks hide. It needs
/// a MatrixUnitScope.
void attend(const AttentionHead& head, float* scratch, const KernelTable& table = active_kernels());

/// Scores between tokens and their distances to others, as in DeBERTa's disentangled attention:
/// out[i][j] = tokens[i] . distances[j - i + tokens.rows - 1], for each of `others` columns.
struct RelativeScores {
  MatrixView tokens;
  /// tokens.rows + others - 1 rows.
  MatrixView distances;
  /// Writes out[j][i] instead.
  bool transposes = false;
  /// Row-major, with no gaps.
  float* out = nullptr;

  int64_t others() const { return distances.rows - tokens.rows + 1; }
};

/// In floats.
int64_t relative_scores_scratch(int64_t distances, int64_t size);

void score_distances(const RelativeScores& job, float* scratch, const KernelTable& table = active_kernels());

}  // namespace textlite::kernels

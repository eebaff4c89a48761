#pragma once

#include "device/kernels/isa.h"
#include "device/kernels/multiply.h"

namespace textlite::kernels {

/// Scores between tokens and their distances to others, as in DeBERTa:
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
size_t relative_scores_scratch(int64_t distances, int64_t size);

void score_distances(const RelativeScores& job, float* scratch, Isa isa = active_isa());

}  // namespace textlite::kernels

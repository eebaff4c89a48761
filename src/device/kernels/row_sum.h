#pragma once

#include <cstddef>
#include <cstdint>

#include "device/kernels/isa.h"

namespace textlite::kernels {

struct WeightedRow {
  int32_t row = 0;
  float weight = 1;
};

/// sum += weight * scale * row, for each row in turn. The encodings are those of embedding/matrix.h.
struct RowSum {
  enum class Encoding { Float32, BFloat16, Uint8, Uint4 };
  static constexpr size_t kFewestColumns = 8;

  Encoding encoding;
  const uint8_t* data;
  size_t row_bytes;
  const uint8_t* scales;  // bfloat16, for the integer encodings
  const WeightedRow* rows;
  size_t row_count;
  float* sum;
  size_t columns;
};

/// Rounds every product and every sum as a scalar loop does, so that all processors give the same bits.
using RowSumKernel = void (*)(const RowSum&);

/// Null for Isa::Scalar: the reference is the plain loop of `ngrams::add_rows`.
RowSumKernel row_sum_kernel(Isa isa = active_isa());

/// What the folders of those names define.
void avx2_row_sum(const RowSum& job);
void neon_row_sum(const RowSum& job);

}  // namespace textlite::kernels

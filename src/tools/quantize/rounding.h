#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "device/base/thread_pool.h"
#include "device/graph/graph.h"

namespace textlite::quantize {

struct Range {
  float low = INFINITY;
  float high = -INFINITY;

  bool is_known() const { return low <= high; }
  float magnitude() const { return std::max(-low, high); }
  void include(const Range& other) { low = std::min(low, other.low), high = std::max(high, other.high); }
  /// This range, widened to hold the values.
  Range with(std::span<const float> values) const;
};

/// Float weights, with a row for each output channel or each entry of a table.
struct WeightMatrix {
  Bytes data;
  int64_t rows = 0;
  int64_t columns = 0;

  /// The first axis gives the rows; or with `by_column`, the last gives the columns.
  static WeightMatrix of(const Tensor& tensor, bool by_column = false);
  const float* row(int64_t index) const { return data.as<float>().data() + index * columns; }
  int64_t count() const { return rows * columns; }
  WeightMatrix transposed() const;
  WeightMatrix select_rows(std::span<const int32_t> indexes) const;
};

/// A WeightMatrix as it is stored. Float32 stands for "left as it was".
struct RoundedWeights {
  DType type = DType::Float32;
  Bytes data;
  /// Integers have a scale for each row, or one for all, or else a float16 one for each block of a row.
  std::vector<float> scales;
  int32_t block_size = 0;
  Bytes block_scales;

  size_t bytes() const { return data.size() + scales.size() * sizeof(float) + block_scales.size(); }
  /// Of integers: one row's real values.
  void restore_row(int64_t row, std::span<float> values) const;
};

/// Throws if a value is NaN or infinite.
void require_finite(std::span<const float> values);

// These throw as `require_finite` does, and release the pages of mapped weights behind them.

/// Weights beyond float16's range are left as they are.
RoundedWeights round_to_float16(const WeightMatrix& weights, ThreadPool& threads);
/// Symmetric. No row's scale goes below its entry in `least_scales`, if there are any.
RoundedWeights round_to_int8(const WeightMatrix& weights, ThreadPool& threads,
                             std::span<const float> least_scales = {});
/// The same with a scale for each column, as depthwise filters need.
RoundedWeights round_columns_to_int8(const WeightMatrix& weights, ThreadPool& threads,
                                     std::span<const float> least_scales = {});
/// `block_size` divides the even number of columns. 0 gives each row one scale.
RoundedWeights round_to_int4(const WeightMatrix& weights, int32_t block_size, ThreadPool& threads);

/// The scales of a row's blocks are this unit times 1 to 16, which lets the runtime multiply them as int8
/// weights with one scale. Both float16 and bfloat16 hold each multiple exactly: the file stores the one, and
/// XNNPACK converts it to the other.
float int4_scale_unit(std::span<const float> row);
/// The multiple of `unit` that loses least on these values.
float best_int4_scale(std::span<const float> block, float unit);

/// The nearest of -8 to 7.
inline float nearest_int4(float value) {
  constexpr float kDropsFraction = 0x1.8p23F;  // unlike a call to rint, adding this can be vectorized
  const float rounded = (value + kDropsFraction) - kDropsFraction;
  return std::min(std::max(rounded, -8.0F), 7.0F);
}

/// Two values in a byte, the first in the low half.
inline uint8_t pack_int4(float first, float second) {
  return (static_cast<int>(first) & 0xF) | ((static_cast<int>(second) & 0xF) << 4);
}

}  // namespace textlite::quantize

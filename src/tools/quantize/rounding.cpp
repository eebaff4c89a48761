#include "tools/quantize/rounding.h"

#include <array>
#include <atomic>
#include <cmath>
#include <numeric>

#include "device/base/error.h"
#include "device/base/half.h"
#include "device/kernels/elementwise.h"
#include "device/kernels/gemm_microkernels.h"

namespace textlite::quantize {
namespace {

using kernels::kMaxNibbleMultiplier;

constexpr int64_t kValuesInTask = 1 << 18;
constexpr float kLargestFloat16 = 65504;
constexpr float kSmallestFloat16 = 0x1p-24F;
/// XNNPACK rejects a scale that is zero or subnormal, also after multiplying it by an activation's.
constexpr float kSmallestWeightScale = 1e-12F;

/// Calls `action(row index, row)` for every row, on several threads.
template <typename Action>
void for_each_weight_row(const WeightMatrix& weights, ThreadPool& threads, Action action) {
  const int64_t rows_in_task = std::max<int64_t>(1, kValuesInTask / weights.columns);
  threads.for_each((weights.rows + rows_in_task - 1) / rows_in_task, [&](int64_t task, int) {
    const int64_t first = task * rows_in_task;
    const int64_t end = std::min(weights.rows, first + rows_in_task);
    for (int64_t row = first; row < end; ++row) {
      const std::span values(weights.row(row), weights.columns);
      require_finite(values);
      action(row, values);
    }
    weights.data.slice(weights.row(first), (end - first) * weights.columns * sizeof(float)).release_pages();
  });
}

float largest_magnitude(std::span<const float> values) { return Range{0, 0}.with(values).magnitude(); }

template <typename T>
Bytes transposed_values(const Bytes& data, int64_t rows, int64_t columns) {
  const std::span<const T> values = data.as<T>();
  std::vector<T> result(values.size());
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      result[column * rows + row] = values[row * columns + column];
    }
  }
  return Bytes::own(std::move(result));
}

float unclipped_int4_scale(std::span<const float> values) {
  const Range range = Range{0, 0}.with(values);
  return std::max(range.low / -8, range.high / 7);
}

/// The squared error, summed in lanes so that the compiler can vectorize it.
float int4_error(std::span<const float> values, float scale) {
  const float inverse = 1 / scale;
  const auto squared_error = [&](float value) {
    const float error = value * inverse - nearest_int4(value * inverse);
    return error * error;
  };
  std::array<float, 4> sums{};
  size_t index = 0;
  for (; index + sums.size() <= values.size(); index += sums.size()) {
    for (size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += squared_error(values[index + lane]);
  }
  for (; index < values.size(); ++index) sums[0] += squared_error(values[index]);
  return std::accumulate(sums.begin(), sums.end(), 0.0F) * scale * scale;
}

float best_scale_for_row(std::span<const float> values) {
  const float unclipped = std::max(unclipped_int4_scale(values), kSmallestWeightScale);
  std::pair<float, float> best(INFINITY, unclipped);  // the error, and its scale
  for (const float share : {1.0F, 0.95F, 0.9F, 0.85F, 0.78F, 0.7F}) {
    best = std::min(best, {int4_error(values, unclipped * share), unclipped * share});
  }
  return best.second;
}

}  // namespace

Range Range::with(std::span<const float> values) const {
  Range range = *this;
  kernels::elementwise().widen_range(values.data(), values.size(), range.low, range.high);
  return range;
}

WeightMatrix WeightMatrix::of(const Tensor& tensor, bool by_column) {
  const int64_t rows = by_column ? tensor.shape.count() / tensor.shape[-1] : tensor.shape[0];
  return {tensor.data, rows, tensor.shape.count() / rows};
}

WeightMatrix WeightMatrix::transposed() const {
  return {transposed_values<float>(data, rows, columns), columns, rows};
}

WeightMatrix WeightMatrix::select_rows(std::span<const int32_t> indexes) const {
  std::vector<float> values;
  values.reserve(indexes.size() * columns);
  for (const int32_t index : indexes) values.insert(values.end(), row(index), row(index) + columns);
  return {Bytes::own(std::move(values)), std::ssize(indexes), columns};
}

void RoundedWeights::restore_row(int64_t row, std::span<float> values) const {
  const size_t first = row * values.size();
  if (type == DType::Int8) {
    return kernels::elementwise().dequantize_int8(
        &data.as<int8_t>()[first], {scales[scales.size() > 1 ? row : 0]}, values.data(), values.size());
  }
  const size_t length = block_size > 0 ? block_size : values.size();
  for (size_t start = 0; start < values.size(); start += length) {
    const float scale = block_size > 0
                            ? float16_to_float(block_scales.as<uint16_t>()[(first + start) / length])
                            : scales[row];
    for (size_t index = start; index < start + length; index += 2) {
      const uint8_t pair = data.data()[(first + index) / 2];
      values[index] = scale * static_cast<float>(static_cast<int8_t>(pair << 4) >> 4);
      values[index + 1] = scale * static_cast<float>(static_cast<int8_t>(pair) >> 4);
    }
  }
}

void require_finite(std::span<const float> values) {
  if (std::isfinite(kernels::elementwise().sum(values.data(), values.size()))) return;
  if (std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); })) return;
  fail(ErrorCode::BadInput, "it holds NaN or infinity; the model is broken, so train or convert it again");
}

RoundedWeights round_to_float16(const WeightMatrix& weights, ThreadPool& threads) {
  std::vector<uint16_t> halves(weights.count());
  std::atomic<bool> overflows = false;
  for_each_weight_row(weights, threads, [&](int64_t row, std::span<const float> values) {
    if (largest_magnitude(values) > kLargestFloat16) overflows = true;
    std::transform(values.begin(), values.end(), &halves[row * weights.columns],
                   [](float value) { return float_to_float16(value); });
  });
  if (overflows) return {};
  return {.type = DType::Float16, .data = Bytes::own(std::move(halves))};
}

RoundedWeights round_to_int8(const WeightMatrix& weights, ThreadPool& threads,
                             std::span<const float> least_scales) {
  std::vector<int8_t> integers(weights.count());
  std::vector<float> scales(weights.rows);
  for_each_weight_row(weights, threads, [&](int64_t row, std::span<const float> values) {
    const float least = least_scales.empty() ? 0 : least_scales[row];
    scales[row] = std::max({largest_magnitude(values) / 127, least, kSmallestWeightScale});
    kernels::elementwise().quantize_int8(values.data(), {scales[row]}, &integers[row * weights.columns],
                                         values.size());
  });
  return {.type = DType::Int8, .data = Bytes::own(std::move(integers)), .scales = std::move(scales)};
}

RoundedWeights round_columns_to_int8(const WeightMatrix& weights, ThreadPool& threads,
                                     std::span<const float> least_scales) {
  RoundedWeights rounded = round_to_int8(weights.transposed(), threads, least_scales);
  rounded.data = transposed_values<int8_t>(rounded.data, weights.columns, weights.rows);
  return rounded;
}

float int4_scale_unit(std::span<const float> row) {
  // A multiplier takes four of bfloat16's eight significant bits.
  constexpr int kUnitBits = 4;
  const float least = std::clamp(unclipped_int4_scale(row), kSmallestFloat16, 0x1p15F) / kMaxNibbleMultiplier;
  const float last_bit = std::max(std::ldexp(1.0F, std::ilogb(least) + 1 - kUnitBits), kSmallestFloat16);
  return std::max(std::round(least / last_bit), 1.0F) * last_bit;
}

float best_int4_scale(std::span<const float> block, float unit) {
  const float unclipped = std::min<float>(unclipped_int4_scale(block) / unit, kMaxNibbleMultiplier);
  const int highest = std::max(1, static_cast<int>(std::ceil(unclipped)));
  std::pair<float, float> best(INFINITY, highest * unit);  // the error, and its scale
  for (int multiplier = std::max(1, static_cast<int>(0.75F * unclipped)); multiplier <= highest;
       ++multiplier) {
    best = std::min(best, {int4_error(block, multiplier * unit), multiplier * unit});
  }
  return best.second;
}

RoundedWeights round_to_int4(const WeightMatrix& weights, int32_t block_size, ThreadPool& threads) {
  const int64_t length = block_size > 0 ? block_size : weights.columns;
  std::vector<uint8_t> pairs(weights.count() / 2);
  std::vector<float> scales(weights.count() / length);
  for_each_weight_row(weights, threads, [&](int64_t row, std::span<const float> values) {
    const float unit = int4_scale_unit(values);
    for (int64_t start = 0; start < weights.columns; start += length) {
      const int64_t first = row * weights.columns + start;
      const std::span<const float> block = values.subspan(start, length);
      scales[first / length] = block_size > 0 ? best_int4_scale(block, unit) : best_scale_for_row(block);
      const float inverse = 1 / scales[first / length];
      for (int64_t index = 0; index < length; index += 2) {
        pairs[(first + index) / 2] =
            pack_int4(nearest_int4(block[index] * inverse), nearest_int4(block[index + 1] * inverse));
      }
    }
  });
  RoundedWeights rounded{.type = DType::Int4, .data = Bytes::own(std::move(pairs)), .block_size = block_size};
  if (block_size == 0) {
    rounded.scales = std::move(scales);
  } else {
    std::vector<uint16_t> halves(scales.size());
    std::transform(scales.begin(), scales.end(), halves.begin(), float_to_float16);
    rounded.block_scales = Bytes::own(std::move(halves));
  }
  return rounded;
}

}  // namespace textlite::quantize

// The portable kernels, each written as its definition. They are also the tests' reference.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>

#include "device/base/half.h"
#include "device/kernels/gemm.h"
#include "device/kernels/kernel_table.h"

namespace textlite::kernels {
namespace {

float apply(Unary op, float x) {
  constexpr float kSqrtTwoOverPi = std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  switch (op) {
    case Unary::Abs:
      return std::abs(x);
    case Unary::Neg:
      return -x;
    case Unary::Square:
      return x * x;
    case Unary::Sqrt:
      return std::sqrt(x);
    case Unary::Rsqrt:
      return 1 / std::sqrt(x);
    case Unary::Exp:
      return std::exp(x);
    case Unary::Tanh:
      return std::tanh(x);
    case Unary::Logistic:
      return 1 / (1 + std::exp(-x));
    case Unary::Gelu:
      return 0.5F * x * std::erfc(-x / std::numbers::sqrt2_v<float>);
    case Unary::GeluTanh:
      return 0.5F * x * (1 + std::tanh(kSqrtTwoOverPi * (x + 0.044715F * x * x * x)));
    case Unary::Silu:
      return x / (1 + std::exp(-x));
  }
  return x;
}

float apply(Binary op, float a, float b) {
  switch (op) {
    case Binary::Add:
      return a + b;
    case Binary::Sub:
      return a - b;
    case Binary::Mul:
      return a * b;
    case Binary::Div:
      return a / b;
    case Binary::Maximum:
      return std::max(a, b);
    case Binary::Minimum:
      return std::min(a, b);
    case Binary::SquaredDifference:
      return (a - b) * (a - b);
  }
  return a;
}

void unary(Unary op, const float* in, float* out, size_t count) {
  for (size_t i = 0; i < count; ++i) out[i] = apply(op, in[i]);
}

void binary(Binary op, Broadcast broadcast, const float* left, const float* right, float* out, size_t count) {
  const float one_left = count ? left[0] : 0;
  const float one_right = count ? right[0] : 0;
  for (size_t i = 0; i < count; ++i) {
    out[i] = apply(op, broadcast == Broadcast::Left ? one_left : left[i],
                   broadcast == Broadcast::Right ? one_right : right[i]);
  }
}

void clamp(const float* in, float low, float high, float* out, size_t count) {
  for (size_t i = 0; i < count; ++i) out[i] = std::min(std::max(in[i], low), high);
}

void add_scaled(const float* in, float factor, float* out, size_t count) {
  for (size_t i = 0; i < count; ++i) out[i] += factor * in[i];
}

void add_product(const float* left, const float* right, float* out, size_t count) {
  for (size_t i = 0; i < count; ++i) out[i] += left[i] * right[i];
}

float sum(const float* in, size_t count) {
  double total = 0;
  for (size_t i = 0; i < count; ++i) total += in[i];
  return static_cast<float>(total);
}

float dot(const float* left, const float* right, size_t count) {
  double total = 0;
  for (size_t i = 0; i < count; ++i) total += left[i] * right[i];
  return static_cast<float>(total);
}

void widen_range(const float* in, size_t count, float& low, float& high) {
  for (size_t i = 0; i < count; ++i) {
    low = std::min(low, in[i]);
    high = std::max(high, in[i]);
  }
}

void softmax(const float* in, float beta, float* out, size_t count) {
  float largest = -std::numeric_limits<float>::infinity();
  for (size_t i = 0; i < count; ++i) largest = std::max(largest, in[i]);
  for (size_t i = 0; i < count; ++i) out[i] = std::exp(beta * (in[i] - largest));
  const float total = sum(out, count);
  for (size_t i = 0; i < count; ++i) out[i] /= total;
}

template <bool kCentres>
void norm(const float* in, const float* scale, const float* shift, float epsilon, float* out, size_t count,
          size_t rows) {
  for (; rows > 0; --rows, in += count, out += count) {
    const float mean = kCentres ? sum(in, count) / count : 0;
    for (size_t i = 0; i < count; ++i) out[i] = in[i] - mean;
    const float inverse_deviation = 1 / std::sqrt(dot(out, out, count) / count + epsilon);
    for (size_t i = 0; i < count; ++i)
      out[i] = out[i] * inverse_deviation * scale[i] + (shift ? shift[i] : 0);
  }
}

void add_int8_rows(const int8_t* table, const float* scales, const int32_t* ids, size_t id_count, float* out,
                   size_t count) {
  for (const int32_t id : std::span(ids, id_count)) {
    for (size_t i = 0; i < count; ++i) out[i] += scales[id] * static_cast<float>(table[id * count + i]);
  }
}

template <typename T>
void quantize(const float* in, Affine affine, T* out, size_t count) {
  const float inverse = 1 / affine.scale;
  for (size_t i = 0; i < count; ++i) {
    const float stored = std::nearbyint(in[i] * inverse) + affine.zero_point;
    // fmax also turns a NaN into the lowest value.
    out[i] = static_cast<T>(
        std::fmin(std::fmax(stored, std::numeric_limits<T>::min()), std::numeric_limits<T>::max()));
  }
}

template <typename T>
void dequantize(const T* in, Affine affine, float* out, size_t count) {
  for (size_t i = 0; i < count; ++i) out[i] = affine.scale * (in[i] - static_cast<float>(affine.zero_point));
}

void widen_float16(const uint16_t* in, float* out, size_t count) {
  for (size_t i = 0; i < count; ++i) out[i] = float16_to_float(in[i]);
}

void quantized_add(const QuantizedAdd& add, const uint8_t* left, const uint8_t* right, uint8_t* out,
                   size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const int32_t total = add.bias + (left[i] ^ add.sign_flip) * add.left_factor +
                          (right[i] ^ add.sign_flip) * add.right_factor;
    out[i] = (std::clamp(total >> add.shift, add.low, add.high) + add.zero_point) ^ add.sign_flip;
  }
}

constexpr int kColumns = 16;
constexpr int kDepthGroup = 4;

void finish(const TileEpilogue& output, int row, int column, float value) {
  if (output.bias) value += output.bias[column];
  if (output.addend) value += output.addend[row * output.addend_stride + column];
  if (output.activation == TileActivation::Gelu) value = apply(Unary::Gelu, value);
  if (output.activation == TileActivation::Relu) value = std::max(value, 0.0F);
  output.out[row * output.stride + column] = value;
}

void float_tile(const FloatTile& tile) {
  for (int row = 0; row < tile.output.rows; ++row) {
    float sums[kColumns] = {};
    for (int k = 0; k < tile.depth; ++k) {
      const float left = tile.left[row * tile.left_stride + k];
      for (int column = 0; column < tile.output.columns; ++column) {
        sums[column] += left * tile.right[k * tile.right_stride + column];
      }
    }
    const float scale = tile.row_scales ? tile.row_scales[row] : tile.scale;
    for (int column = 0; column < tile.output.columns; ++column) {
      finish(tile.output, row, column, scale * sums[column]);
    }
  }
}

int32_t integer_sum(const Int8Tile& tile, int row, int column, int first_step, int steps) {
  const int8_t* left = static_cast<const int8_t*>(tile.left) + row * tile.left_stride;
  int32_t total = 0;
  for (int step = first_step; step < first_step + steps; ++step) {
    const int8_t* weights = tile.weights + (step * kColumns + column) * kDepthGroup;
    for (int k = 0; k < kDepthGroup; ++k) total += left[step * kDepthGroup + k] * weights[k];
  }
  return total;
}

float unscaled_sum(const Int8Tile& tile, int row, int column) {
  const int32_t zero_point = tile.row_scales[row].zero_point;
  if (tile.steps_in_block == 0) {
    const int32_t total =
        integer_sum(tile, row, column, 0, tile.steps) - zero_point * tile.column_sums[column];
    return total * tile.column_scales[column];
  }
  float total = -zero_point * tile.real_column_sums[column];
  for (int block = 0; block * tile.steps_in_block < tile.steps; ++block) {
    total += float16_to_float(tile.block_scales[block * kColumns + column]) *
             integer_sum(tile, row, column, block * tile.steps_in_block, tile.steps_in_block);
  }
  return total;
}

void int8_tile(const Int8Tile& tile) {
  for (int row = 0; row < tile.output.rows; ++row) {
    for (int column = 0; column < tile.output.columns; ++column) {
      finish(tile.output, row, column, unscaled_sum(tile, row, column) * tile.row_scales[row].scale);
    }
  }
}

void exponentiate_rows(float* scores, int rows, size_t width, float* maxima, float* sums) {
  for (int row = 0; row < rows; ++row, scores += width) {
    maxima[row] = std::max(*std::max_element(scores, scores + width), std::numeric_limits<float>::lowest());
    for (size_t i = 0; i < width; ++i) scores[i] = std::exp(scores[i] - maxima[row]);
    sums[row] = sum(scores, width);
  }
}

void copy_rows(const float* from, ptrdiff_t from_stride, int rows, int columns, float* to, size_t to_stride) {
  for (int row = 0; row < rows; ++row) std::copy_n(from + row * from_stride, columns, to + row * to_stride);
}

void sum_columns(const int8_t* weights, int steps, int32_t* sums) {
  std::memset(sums, 0, kColumns * sizeof(int32_t));
  for (int i = 0; i < steps * kColumns * kDepthGroup; ++i) sums[i / kDepthGroup % kColumns] += weights[i];
}

int32_t copy_row(const int8_t* in, void* out, size_t count) {
  std::memcpy(out, in, count);
  return 0;
}

void expand_nibbles(const Nibbles& nibbles, int8_t* out) {
  constexpr int kStepBytes = kColumns * kDepthGroup;
  for (int step = 0; step < nibbles.blocks * nibbles.steps_in_block; ++step) {
    const uint16_t* multipliers = nibbles.multipliers + step / nibbles.steps_in_block * kColumns;
    for (int i = 0; i < kStepBytes; ++i) {
      const int nibble = nibbles.pairs[step / 2 * kStepBytes + i] >> (step % 2 * 4) & 0xF;
      *out++ = static_cast<int8_t>((nibble - 8) * multipliers[i / kDepthGroup]);
    }
  }
}

float* chosen_row(const ChosenRows& rows, int index) {
  return rows.table + size_t{1} * rows.ids[index] * rows.width;
}

void sum_rows(const ChosenRows& rows, float* sum) {
  std::fill_n(sum, rows.width, 0.0F);
  for (int i = 0; i < rows.count; ++i) {
    for (int column = 0; column < rows.width; ++column) sum[column] += chosen_row(rows, i)[column];
  }
}

void add_to_rows(const ChosenRows& rows, const float* rates, const float* step) {
  for (int i = 0; i < rows.count; ++i) {
    for (int column = 0; column < rows.width; ++column)
      chosen_row(rows, i)[column] += rates[rows.ids[i]] * step[column];
  }
}

void adam_step(const AdamState& state, const float* gradients, float rate) {
  for (size_t i = 0; i < state.count; ++i) {
    state.means[i] = kAdamMeanDecay * state.means[i] + (1 - kAdamMeanDecay) * gradients[i];
    state.squares[i] =
        kAdamSquareDecay * state.squares[i] + (1 - kAdamSquareDecay) * gradients[i] * gradients[i];
    state.weights[i] -= rate * state.means[i] / (std::sqrt(state.squares[i]) + kAdamEpsilon);
  }
}

}  // namespace

KernelTable scalar_kernels() {
  return {
      .name = "scalar",
      .elementwise = {unary,       binary,     clamp,      add_scaled,  add_product,   sum,          dot,
                      widen_range, softmax,    norm<true>, norm<false>, add_int8_rows, quantize,     quantize,
                      quantize,    dequantize, dequantize, dequantize,  widen_float16, quantized_add},
      .float_gemm = {kMaxTileRows, kColumns, float_tile, transpose_items<float>, exponentiate_rows,
                     copy_rows},
      .int8_gemm = {kMaxTileRows, kColumns, kDepthGroup, RowFormat::Signed8, int8_tile, sum_columns, copy_row,
                    expand_nibbles},
      .learning = {sum_rows, add_to_rows, adam_step}};
}

}  // namespace textlite::kernels

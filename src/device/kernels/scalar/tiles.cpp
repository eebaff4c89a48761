// The reference tiles: the contracts of tiles.h, one sum at a time.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "device/base/half.h"
#include "device/kernels/instruction_sets.h"

namespace textlite::kernels {
namespace {

constexpr int kColumns = 16;
constexpr int kDepthGroup = 4;

void finish(const TileOutput& output, int row, int column, float value) {
  if (output.bias) value += output.bias[column];
  if (output.addend) value += output.addend[row * output.addend_stride + column];
  if (output.activation == TileActivation::Gelu) kScalarElementwise.unary(Unary::Gelu, &value, &value, 1);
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

void transpose(const void* from, ptrdiff_t from_stride, int rows, int columns, void* to, size_t to_stride) {
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      std::memcpy(static_cast<char*>(to) + column * to_stride + row * 4,
                  static_cast<const char*>(from) + row * from_stride + column * 4, 4);
    }
  }
}

void exponentiate_rows(float* scores, int rows, size_t width, float* inverse_sums) {
  for (int row = 0; row < rows; ++row, scores += width) {
    const float largest = *std::max_element(scores, scores + width);
    for (size_t i = 0; i < width; ++i) scores[i] = std::exp(scores[i] - largest);
    inverse_sums[row] = 1 / kScalarElementwise.sum(scores, width);
  }
}

void copy_rows(const float* from, ptrdiff_t from_stride, int rows, int columns, float* to, size_t to_stride) {
  for (int row = 0; row < rows; ++row) std::copy_n(from + row * from_stride, columns, to + row * to_stride);
}

void sum_columns(const int8_t* weights, int steps, int32_t* sums) {
  std::memset(sums, 0, kColumns * sizeof(int32_t));
  for (int i = 0; i < steps * kColumns * kDepthGroup; ++i) sums[i / kDepthGroup % kColumns] += weights[i];
}

void copy_row(const int8_t* in, void* out, size_t count) { std::memcpy(out, in, count); }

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

}  // namespace

const FloatTiles kScalarFloatTiles{kMaxTileRows, kColumns,          float_tile,
                                   transpose,    exponentiate_rows, copy_rows};
const Int8Tiles kScalarInt8Tiles{kMaxTileRows, kColumns,    kDepthGroup, RowFormat::Signed8,
                                 int8_tile,    sum_columns, copy_row,    expand_nibbles};

}  // namespace textlite::kernels

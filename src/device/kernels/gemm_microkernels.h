#pragma once

#include <cstddef>
#include <cstdint>

// The contracts of the GEMM microkernels. A call computes one register tile of a matrix product.

namespace textlite::kernels {

/// A tile is the few rows and columns of a matrix product whose sums fit in registers. Only a matrix
/// unit takes more rows than this.
inline constexpr int kMaxTileRows = 6;
inline constexpr int kMaxTileColumns = 64;
inline constexpr int kMaxSoftmaxRows = 5 * kMaxTileRows;
inline constexpr size_t kCacheLine = 64;

enum class TileActivation : uint8_t { None, Gelu, Relu };

/// What is done with a tile's sums: out = activation(sums + bias + addend).
struct TileEpilogue {
  float* out = nullptr;
  size_t stride = 0;
  int rows = 0;
  int columns = 0;
  /// Optional; readable for a whole tile's width.
  const float* bias = nullptr;
  /// Optional: a residual, or the partial sums in `out` itself.
  const float* addend = nullptr;
  size_t addend_stride = 0;
  TileActivation activation = TileActivation::None;
};

/// Memory to pull into the cache while a tile computes: `step` bytes more for each step along the depth.
struct Prefetch {
  const char* from = nullptr;
  size_t step = 0;
};

/// sums = scale * left x right. The rows of `right` are readable up to a whole number of vectors.
struct FloatTile {
  const float* left = nullptr;
  size_t left_stride = 0;
  const float* right = nullptr;
  size_t right_stride = 0;
  int depth = 0;
  float scale = 1;
  /// Optional: one for each row, in place of `scale`.
  const float* row_scales = nullptr;
  Prefetch prefetch;
  TileEpilogue output;
};

/// How a row of activations was quantized, in the tile's own RowFormat.
struct RowScale {
  float scale = 1;
  int32_t zero_point = 0;
};

/// Four-bit weights, laid out as a tile's but with two steps in one: the first in the low nibbles, the second
/// in the high ones. A nibble is its weight plus 8.
struct Nibbles {
  const uint8_t* pairs = nullptr;
  int blocks = 0;
  /// Even.
  int steps_in_block = 0;
  /// [blocks][columns], none above kMaxNibbleMultiplier.
  const uint16_t* multipliers = nullptr;
};
/// The most that leaves a four-bit weight within a byte.
inline constexpr int kMaxNibbleMultiplier = 16;
/// Over this depth, a tile's products of four-bit weights and unsigned bytes add up within 16 bits.
inline constexpr int kShortSumDepth = 32;

/// Where a panel's weights are too large for tiles that add several steps in 16 bits.
struct LargeSums {
  /// False if there are so many that those tiles would gain nothing.
  bool are_few = false;
  uint16_t count = 0;
  uint16_t first_steps[30] = {};
};

/// sums = row scale * (left - row zero point) x (weights * their scales), with exact integer products.
struct Int8Tile {
  const void* left = nullptr;
  size_t left_stride = 0;  // in bytes
  const RowScale* row_scales = nullptr;
  /// [steps][columns][depth_group]
  const int8_t* weights = nullptr;
  int steps = 0;

  /// Weights with one scale for each column: that scale, and the sum of the column's integers.
  const float* column_scales = nullptr;
  const int32_t* column_sums = nullptr;
  /// Optional, from Int8GemmKernels' `centre_sums` and `find_large_sums`. They change only the speed.
  const int8_t* centres = nullptr;
  const LargeSums* large_sums = nullptr;

  /// Weights in blocks instead: float16 scales [blocks][columns], and the sum of the column's real values.
  int steps_in_block = 0;
  const uint16_t* block_scales = nullptr;
  const float* real_column_sums = nullptr;

  Prefetch prefetch;
  /// All that is worth fetching from `prefetch.from` on, for a kernel that takes every row in one call.
  size_t upcoming_bytes = 0;
  TileEpilogue output;
};

/// The type that an instruction set multiplies weights by. Unsigned8 is Signed8 plus 128. Clamped7 is seven
/// bits for each value, and then lists of what did not fit.
enum class RowFormat { Signed8, Unsigned8, Signed16, Clamped7 };

/// The room that a row may need, whose depth is a multiple of 16.
constexpr uint64_t row_bytes(RowFormat format, uint64_t depth) {
  return format == RowFormat::Clamped7   ? 5 * depth + kCacheLine
         : format == RowFormat::Signed16 ? 2 * depth
                                         : depth;
}

struct FloatGemmKernels {
  int rows;
  int columns;
  void (*run)(const FloatTile& tile);
  /// to[column][row] = from[row][column], for 4-byte items. Strides are in bytes.
  void (*transpose)(const void* from, ptrdiff_t from_stride, int rows, int columns, void* to,
                    size_t to_stride);
  /// Softmax without its division, in place: exp(score - the row's maximum), and each row's sum. The maximum
  /// is finite even where every score is minus infinity. `width`, also the stride, is a multiple of 16.
  void (*exponentiate_rows)(float* scores, int rows, size_t width, float* maxima, float* sums);
  /// Copies rows of `columns` floats.
  void (*copy_rows)(const float* from, ptrdiff_t from_stride, int rows, int columns, float* to,
                    size_t to_stride);
  /// Optional, for a tile of all `rows`: it takes `right` from `halves`, and leaves it in `widened` for the
  /// next.
  void (*run_widening)(const FloatTile& tile, const uint16_t* halves, float* widened) = nullptr;
};

struct Int8GemmKernels {
  int rows;
  int columns;
  /// How many neighbouring products one instruction adds up.
  int depth_group;
  RowFormat row_format;
  void (*run)(const Int8Tile& tile);
  /// The sum of each column's weights over some steps.
  void (*sum_columns)(const int8_t* weights, int steps, int32_t* sums);
  /// Converts to `row_format`. Returns what that adds to each value, and so to the zero point.
  int32_t (*convert_row)(const int8_t* in, void* out, size_t count);
  /// Writes each weight times its multiplier, as `Int8Tile::weights`.
  void (*expand_nibbles)(const Nibbles& nibbles, int8_t* out);
  /// `run` may read so many rows past the last, and each row up to a whole cache line. It ignores them.
  int spare_rows = 0;
  /// Optional: `expand_nibbles` into `work` and then `run` on that, overlapped.
  void (*run_on_nibbles)(const Int8Tile& tile, const Nibbles& nibbles, int8_t* work) = nullptr;
  /// Optional, for tiles that add in 16 bits. The centres take fewer bytes than the weights.
  LargeSums (*find_large_sums)(const int8_t* weights, int steps) = nullptr;
  void (*centre_sums)(const int8_t* weights, int steps, int8_t* centres) = nullptr;
};

}  // namespace textlite::kernels

#pragma once

#include <algorithm>
#include <cstdint>

#include "device/kernels/multiply.h"
#include "device/kernels/tiles.h"

namespace textlite::kernels {

constexpr int64_t divide_up(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr int64_t round_up(int64_t value, int64_t multiple) { return divide_up(value, multiple) * multiple; }

/// Below this many multiplications, waking another thread costs more than it saves.
inline constexpr int64_t kWorkWorthSharing = 1 << 18;

/// Where part `index` starts when `count` things are cut into `parts` nearly equal runs.
constexpr int64_t part_start(int64_t count, int64_t parts, int64_t index) { return count * index / parts; }

/// Calls `body(first, rows)` for tiles of nearly equal height: a last tile of one row would idle most of the
/// processor.
template <typename Body>
void for_each_row_tile(int64_t rows, int tile_rows, Body body) {
  const int64_t tiles = divide_up(rows, tile_rows);
  if (tiles == 0) return;
  const int64_t height = rows / tiles;
  const int64_t taller_tiles = rows % tiles;
  for (int64_t tile = 0, first = 0; tile < tiles; ++tile) {
    const int64_t count = height + (tile < taller_tiles ? 1 : 0);
    body(first, static_cast<int>(count));
    first += count;
  }
}

/// Copies `count` of the matrix's columns, from `first`, into rows `stride` floats apart. The rest of each
/// row is zeroed, so that tiles may read whole vectors.
void copy_columns(const FloatTiles& tiles, const MatrixView& matrix, int64_t first, int count, float* to,
                  int64_t stride);

/// Runs `tile` over `rows` rows, stepping its left operand, output and addend.
void run_down_rows(const FloatTiles& tiles, const FloatTile& tile, int64_t rows);

/// The floats of scratch space that `multiply_with` needs.
inline constexpr int64_t kMultiplyDepth = 512;
inline constexpr int64_t kMultiplyScratch = (kMaxTileColumns + kMaxTileRows) * kMultiplyDepth;

/// `multiply` on one thread, with no allocation.
void multiply_with(const FloatTiles& tiles, const MatrixView& left, const MatrixView& right, float* out,
                   int64_t out_stride, Accumulate accumulate, float* scratch);

}  // namespace textlite::kernels

#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "device/base/thread_pool.h"
#include "device/kernels/kernel_table.h"

// GEMM, the general matrix product, and how its work is cut into tiles and shared between threads.

namespace textlite::kernels {

/// A float matrix with any strides, so that a transpose is only another view.
struct MatrixView {
  const float* data = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 1;

  static MatrixView row_major(const float* data, int64_t rows, int64_t columns) {
    return {data, rows, columns, columns, 1};
  }
  MatrixView transposed() const { return {data, columns, rows, column_stride, row_stride}; }
};

enum class Accumulate { No, Yes };

/// out (+)= left x right, on every thread. It allocates, so it is for tools and not for running models.
void gemm(const MatrixView& left, const MatrixView& right, float* out, int64_t out_stride,
          ThreadPool& threads, Accumulate accumulate = Accumulate::No);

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

/// Calls `body(first, count, thread)` for rows of `width` values: once for each thread, if there is enough
/// work.
template <typename Body>
void share_rows(ThreadPool& threads, int64_t rows, int64_t width, Body body) {
  constexpr int64_t kValuesWorthSharing = 1 << 13;
  const int64_t parts = rows * width < kValuesWorthSharing ? 1 : threads.threads();
  threads.for_each(parts, [&](int64_t part, int thread) {
    const int64_t first = part_start(rows, parts, part);
    body(first, part_start(rows, parts, part + 1) - first, thread);
  });
}

/// to[item][row] = from[row][item]
template <typename Item>
void transpose_items(const void* from, ptrdiff_t from_stride, int rows, int items, void* to,
                     size_t to_stride) {
  for (int item = 0; item < items; ++item) {
    for (int row = 0; row < rows; ++row) {
      std::memcpy(static_cast<char*>(to) + item * to_stride + row * sizeof(Item),
                  static_cast<const char*>(from) + row * from_stride + item * sizeof(Item), sizeof(Item));
    }
  }
}

/// Copies `count` of the matrix's columns, from `first`, into rows `stride` floats apart. The rest of each
/// row is zeroed, so that tiles may read whole vectors.
void copy_columns(const FloatGemmKernels& tiles, const MatrixView& matrix, int64_t first, int count,
                  float* to, int64_t stride);

/// Runs `tile` over `rows` rows but the first `skipped`, stepping its left operand, output and addend.
void run_down_rows(const FloatGemmKernels& tiles, const FloatTile& tile, int64_t rows, int64_t skipped = 0);

/// The floats of scratch space that `gemm_on_one_thread` needs.
inline constexpr int64_t kGemmDepth = 512;
inline constexpr int64_t kGemmScratch = (kMaxTileColumns + kMaxTileRows) * kGemmDepth;

/// `gemm` on one thread, with no allocation.
void gemm_on_one_thread(const FloatGemmKernels& tiles, const MatrixView& left, const MatrixView& right,
                        float* out, int64_t out_stride, Accumulate accumulate, float* scratch);

}  // namespace textlite::kernels

#include "device/kernels/gemm.h"

#include <vector>

namespace textlite::kernels {
namespace {

MatrixView part_of(MatrixView matrix, int64_t row, int64_t rows, int64_t column, int64_t columns) {
  matrix.data += row * matrix.row_stride + column * matrix.column_stride;
  matrix.rows = rows;
  matrix.columns = columns;
  return matrix;
}

FloatTile from_row(FloatTile tile, int64_t first, int rows) {
  tile.output.out += first * tile.output.stride;
  if (tile.output.addend) tile.output.addend += first * tile.output.addend_stride;
  tile.output.rows = rows;
  return tile;
}

}  // namespace

void copy_columns(const FloatGemmKernels& tiles, const MatrixView& matrix, int64_t first, int count,
                  float* to, int64_t stride) {
  const float* from = matrix.data + first * matrix.column_stride;
  if (count < stride) std::fill_n(to, matrix.rows * stride, 0.0F);
  if (matrix.row_stride == 1 && matrix.column_stride != 1) {
    return tiles.transpose(from, matrix.column_stride * sizeof(float), count, static_cast<int>(matrix.rows),
                           to, stride * sizeof(float));
  }
  if (matrix.column_stride == 1) {
    return tiles.copy_rows(from, matrix.row_stride, static_cast<int>(matrix.rows), count, to, stride);
  }
  for (int64_t row = 0; row < matrix.rows; ++row, from += matrix.row_stride, to += stride) {
    for (int column = 0; column < count; ++column) to[column] = from[column * matrix.column_stride];
  }
}

void run_down_rows(const FloatGemmKernels& tiles, const FloatTile& tile, int64_t rows, int64_t skipped) {
  const char* upcoming = tile.prefetch.from;
  for_each_row_tile(rows - skipped, tiles.rows, [&](int64_t first, int count) {
    FloatTile part = from_row(tile, skipped + first, count);
    part.left += (skipped + first) * tile.left_stride;
    part.prefetch.from = upcoming;
    upcoming += tile.prefetch.step * tile.depth;
    tiles.run(part);
  });
}

void gemm_on_one_thread(const FloatGemmKernels& tiles, const MatrixView& left, const MatrixView& right,
                        float* out, int64_t out_stride, Accumulate accumulate, float* scratch) {
  if (left.rows == 0) return;  // and `out` may be null
  float* const left_rows = scratch + kMaxTileColumns * kGemmDepth;
  for (int64_t column = 0; column < right.columns; column += tiles.columns) {
    const auto columns = static_cast<int>(std::min<int64_t>(tiles.columns, right.columns - column));
    // Once even with no depth, to write the zeros.
    for (int64_t start = 0; start == 0 || start < left.columns; start += kGemmDepth) {
      const auto depth = static_cast<int>(std::min(kGemmDepth, left.columns - start));
      copy_columns(tiles, part_of(right, start, depth, 0, right.columns), column, columns, scratch,
                   tiles.columns);
      const bool adds = start > 0 || accumulate == Accumulate::Yes;
      FloatTile tile{.right = scratch,
                     .right_stride = static_cast<size_t>(tiles.columns),
                     .depth = depth,
                     .prefetch = {reinterpret_cast<const char*>(scratch), 0},
                     .output = {.out = out + column,
                                .stride = static_cast<size_t>(out_stride),
                                .columns = columns,
                                .addend = adds ? out + column : nullptr,
                                .addend_stride = static_cast<size_t>(out_stride)}};
      if (left.column_stride == 1) {
        tile.left = left.data + start;
        tile.left_stride = left.row_stride;
        run_down_rows(tiles, tile, left.rows);
        continue;
      }
      tile.left = left_rows;
      tile.left_stride = depth;
      for_each_row_tile(left.rows, tiles.rows, [&](int64_t first, int rows) {
        copy_columns(tiles, part_of(left, first, rows, 0, left.columns), start, depth, left_rows, depth);
        tiles.run(from_row(tile, first, rows));
      });
    }
  }
}

void gemm(const MatrixView& left, const MatrixView& right, float* out, int64_t out_stride,
          ThreadPool& threads, Accumulate accumulate) {
  constexpr int64_t kBandRows = 240;
  const FloatGemmKernels& tiles = active_kernels().float_gemm;
  const int64_t band_size = left.column_stride == 1 ? 0 : std::min(kBandRows, left.rows) * kGemmDepth;
  const int64_t scratch_size = kGemmScratch + band_size;
  std::vector<float> scratch(threads.threads() * scratch_size);

  threads.for_each(divide_up(left.rows, kBandRows), [&](int64_t index, int thread) {
    float* const own = scratch.data() + thread * scratch_size;
    const int64_t row = index * kBandRows;
    const int64_t rows = std::min(kBandRows, left.rows - row);
    for (int64_t start = 0; start == 0 || start < left.columns; start += kGemmDepth) {
      const auto depth = static_cast<int>(std::min(kGemmDepth, left.columns - start));
      MatrixView band = part_of(left, row, rows, start, depth);
      if (band.column_stride != 1) {  // transposed once here, instead of once for each panel
        copy_columns(tiles, band, 0, depth, own + kGemmScratch, depth);
        band = MatrixView::row_major(own + kGemmScratch, rows, depth);
      }
      gemm_on_one_thread(tiles, band, part_of(right, start, depth, 0, right.columns), out + row * out_stride,
                         out_stride, start > 0 ? Accumulate::Yes : accumulate, own);
    }
  });
}

}  // namespace textlite::kernels

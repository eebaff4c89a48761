#include "kernels/attention.h"

#include <limits>

#include "kernels/elementwise.h"
#include "kernels/tiling.h"

namespace textlite::kernels {
namespace {

/// Queries whose scores are held at once: few enough for the first-level cache.
constexpr int kQueryBand = kMaxSoftmaxRows;
constexpr int64_t kWidestVector = 16;

/// A matrix copied into panels of a tile's width, each contiguous.
class Panels {
 public:
  static int64_t floats_for(int64_t rows, int64_t columns) { return rows * round_up(columns, kWidestVector); }

  Panels(const FloatTiles& tiles, const MatrixView& matrix, float* storage)
      : tiles_(tiles), rows_(matrix.rows), columns_(matrix.columns), storage_(storage) {
    for (int64_t column = 0; column < columns_; column += tiles_.columns) {
      copy_columns(tiles_, matrix, column, width_at(column), storage_ + column * rows_, stride_at(column));
    }
  }

  /// out = scale * left x this matrix + bias
  void multiply(const float* left, int64_t left_stride, int rows, float scale, const float* bias, float* out,
                int64_t out_stride) const {
    for (int64_t column = 0; column < columns_; column += tiles_.columns) {
      const FloatTile tile{.left = left,
                           .left_stride = static_cast<size_t>(left_stride),
                           .right = storage_ + column * rows_,
                           .right_stride = stride_at(column),
                           .depth = static_cast<int>(rows_),
                           .scale = scale,
                           .prefetch = {reinterpret_cast<const char*>(left), 0},
                           .output = {.out = out + column,
                                      .stride = static_cast<size_t>(out_stride),
                                      .columns = width_at(column),
                                      .bias = bias ? bias + column : nullptr}};
      run_down_rows(tiles_, tile, rows);
    }
  }

  /// Lets the product write the zero columns that fill the last vector, which is quicker than stopping short.
  void include_padding() { columns_ = round_up(columns_, kWidestVector); }

 private:
  int width_at(int64_t column) const {
    return static_cast<int>(std::min<int64_t>(tiles_.columns, columns_ - column));
  }
  size_t stride_at(int64_t column) const { return round_up(width_at(column), kWidestVector); }

  const FloatTiles& tiles_;
  int64_t rows_;
  int64_t columns_;
  float* storage_;
};

}  // namespace

size_t attention_scratch(int64_t keys, int64_t key_size, int64_t value_size) {
  return Panels::floats_for(key_size, keys) + Panels::floats_for(keys, value_size) +
         Panels::floats_for(kQueryBand + 1, keys);
}

void attend(const AttentionHead& head, float* scratch, Isa isa) {
  const FloatTiles& tiles = float_tiles(isa);
  const ElementwiseKernels& rows = elementwise(isa);
  const int64_t key_count = head.keys.rows;
  float* const value_storage = scratch + Panels::floats_for(head.keys.columns, key_count);
  float* const scores = value_storage + Panels::floats_for(key_count, head.values.columns);
  const int64_t score_stride = round_up(key_count, kWidestVector);

  // Scores are computed in whole vectors. This bias gives the columns past the last key no weight.
  float* const overhang = scores + kQueryBand * score_stride;
  std::fill(std::fill_n(overhang, key_count, 0.0F), overhang + score_stride,
            -std::numeric_limits<float>::infinity());

  Panels keys(tiles, head.keys.transposed(), scratch);
  keys.include_padding();
  const Panels values(tiles, head.values, value_storage);

  for_each_row_tile(head.queries.rows, kQueryBand, [&](int64_t first, int count) {
    keys.multiply(head.queries.data + first * head.queries.row_stride, head.queries.row_stride, count,
                  head.scale, overhang, scores, score_stride);
    for (const ScoreBias& bias : head.biases) {
      for (int query = 0; query < count; ++query) {
        rows.add_scaled(bias.data + (first + query) * bias.query_stride, bias.factor,
                        scores + query * score_stride, key_count);
      }
    }
    tiles.softmax_rows(scores, count, score_stride);
    values.multiply(scores, score_stride, count, 1, nullptr, head.out + first * head.out_stride,
                    head.out_stride);
  });
}

}  // namespace textlite::kernels

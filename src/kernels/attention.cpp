#include "kernels/attention.h"

#include "kernels/elementwise.h"
#include "kernels/tiling.h"

namespace textlite::kernels {
namespace {

/// Queries whose scores are held at once: few enough for the first-level cache.
constexpr int kQueryBand = 4 * kMaxTileRows;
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

  /// out = scale * left x this matrix
  void multiply(const float* left, int64_t left_stride, int rows, float scale, float* out,
                int64_t out_stride) const {
    for (int64_t column = 0; column < columns_; column += tiles_.columns) {
      const FloatTile tile{
          .left = left,
          .left_stride = static_cast<size_t>(left_stride),
          .right = storage_ + column * rows_,
          .right_stride = stride_at(column),
          .depth = static_cast<int>(rows_),
          .scale = scale,
          .prefetch = {reinterpret_cast<const char*>(left), 0},
          .output = {
              .out = out + column, .stride = static_cast<size_t>(out_stride), .columns = width_at(column)}};
      run_down_rows(tiles_, tile, rows);
    }
  }

  /// Lets the product write the zero columns that fill the last vector, which is quicker than stopping short.
  void include_padding() { columns_ = round_up(columns_, std::min<int64_t>(kWidestVector, tiles_.columns)); }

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
         Panels::floats_for(kQueryBand, keys);
}

void attend(const AttentionHead& head, float* scratch, Isa isa) {
  const FloatTiles& tiles = float_tiles(isa);
  const ElementwiseKernels& rows = elementwise(isa);
  const int64_t key_count = head.keys.rows;
  float* const value_storage = scratch + Panels::floats_for(head.keys.columns, key_count);
  float* const scores = value_storage + Panels::floats_for(key_count, head.values.columns);
  const int64_t score_stride = round_up(key_count, kWidestVector);

  Panels keys(tiles, head.keys.transposed(), scratch);
  keys.include_padding();
  const Panels values(tiles, head.values, value_storage);

  for_each_row_tile(head.queries.rows, kQueryBand, [&](int64_t first, int count) {
    keys.multiply(head.queries.data + first * head.queries.row_stride, head.queries.row_stride, count,
                  head.scale, scores, score_stride);
    for (int query = 0; query < count; ++query) {
      float* const row = scores + query * score_stride;
      for (const ScoreBias& bias : head.biases) {
        rows.add_scaled(bias.data + (first + query) * bias.query_stride, bias.factor, row, key_count);
      }
      rows.softmax(row, 1, row, key_count);
    }
    values.multiply(scores, score_stride, count, 1, head.out + first * head.out_stride, head.out_stride);
  });
}

}  // namespace textlite::kernels

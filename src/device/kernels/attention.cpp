#include "device/kernels/attention.h"

#include <limits>

#include "device/kernels/elementwise.h"
#include "device/kernels/gemm.h"

namespace textlite::kernels {
namespace {

/// Queries whose scores are held at once: few enough for the first-level cache.
constexpr int kQueryBand = kMaxSoftmaxRows;
constexpr int64_t kWidestVector = 16;

/// The next head's columns stand right after this one's. Each tile fetches one cache line of all their rows.
class NextHead {
 public:
  explicit NextHead(const AttentionHead& head) : head_(head), matrix_(head.is_last ? std::size(kOrder) : 0) {}

  Prefetch next() {
    if (matrix_ == std::size(kOrder)) return {reinterpret_cast<const char*>(this), 0};
    const MatrixView& matrix = head_.*kOrder[matrix_];
    const Prefetch lines{reinterpret_cast<const char*>(matrix.data + matrix.columns + column_),
                         static_cast<size_t>(matrix.row_stride) * sizeof(float)};
    column_ += kCacheLine / sizeof(float);
    if (column_ >= matrix.columns) column_ = 0, ++matrix_;
    return lines;
  }

 private:
  static constexpr MatrixView AttentionHead::*kOrder[] = {&AttentionHead::keys, &AttentionHead::values,
                                                          &AttentionHead::queries};
  const AttentionHead& head_;
  size_t matrix_;
  int64_t column_ = 0;
};

/// A matrix copied into panels of a tile's width, each contiguous.
class Panels {
 public:
  static int64_t floats_for(int64_t rows, int64_t columns) { return rows * round_up(columns, kWidestVector); }

  Panels(const FloatGemmKernels& tiles, const MatrixView& matrix, float* storage)
      : tiles_(tiles), rows_(matrix.rows), columns_(matrix.columns), storage_(storage) {
    for (int64_t column = 0; column < columns_; column += tiles_.columns) {
      copy_columns(tiles_, matrix, column, width_at(column), storage_ + column * rows_, stride_at(column));
    }
  }

  /// Runs `whole`, whose right side and columns are left to this, over `rows` rows.
  void multiply(const FloatTile& whole, int rows, NextHead* next_head) const {
    FloatTile tile = whole;
    tile.depth = static_cast<int>(rows_);
    tile.prefetch = {reinterpret_cast<const char*>(storage_), 0};
    for (int64_t column = 0; column < columns_; column += tiles_.columns) {
      tile.right = storage_ + column * rows_;
      tile.right_stride = stride_at(column);
      tile.output.columns = width_at(column);
      if (whole.output.bias) tile.output.bias = whole.output.bias + column;
      for_each_row_tile(rows, tiles_.rows, [&](int64_t first, int count) {
        tile.left = whole.left + first * whole.left_stride;
        if (whole.row_scales) tile.row_scales = whole.row_scales + first;
        if (next_head) tile.prefetch = next_head->next();
        tile.output.out = whole.output.out + first * whole.output.stride + column;
        tile.output.rows = count;
        tiles_.run(tile);
      });
    }
  }

  /// Lets the product write the zero columns that fill the last vector, which is quicker than stopping short.
  void include_padding() {
    const int64_t copied = round_up(columns_, std::min<int64_t>(tiles_.columns, kWidestVector));
    columns_ = round_up(columns_, kWidestVector);
    std::fill(storage_ + copied * rows_, storage_ + columns_ * rows_, 0.0F);
  }

 private:
  int width_at(int64_t column) const {
    return static_cast<int>(std::min<int64_t>(tiles_.columns, columns_ - column));
  }
  size_t stride_at(int64_t column) const {
    return std::min<int64_t>(round_up(width_at(column), kWidestVector), tiles_.columns);
  }

  const FloatGemmKernels& tiles_;
  int64_t rows_;
  int64_t columns_;
  float* storage_;
};

constexpr int64_t kTokensInBand = 32;
constexpr int64_t kFloatsInLine = kCacheLine / sizeof(float);

/// One line more keeps the rows from falling into one set of the cache.
int64_t stride_for(int64_t distances) { return round_up(distances, 2 * kFloatsInLine) + kFloatsInLine; }

}  // namespace

int64_t attention_scratch(int64_t keys, int64_t key_size, int64_t value_size) {
  return Panels::floats_for(key_size, keys) + Panels::floats_for(keys, value_size) +
         Panels::floats_for(kQueryBand + 1, keys);
}

void attend(const AttentionHead& head, float* scratch, const KernelTable& table) {
  const FloatGemmKernels& tiles = table.float_gemm;
  const ElementwiseKernels& rows = table.elementwise;
  const int64_t key_count = head.keys.rows;
  float* const value_storage = scratch + Panels::floats_for(head.keys.columns, key_count);
  float* const scores = value_storage + Panels::floats_for(key_count, head.values.columns);
  const size_t score_stride = round_up(key_count, kWidestVector);

  // Scores are computed in whole vectors. This bias gives the columns past the last key no weight.
  float* const overhang = scores + kQueryBand * score_stride;
  std::fill(std::fill_n(overhang, key_count, 0.0F), overhang + score_stride,
            -std::numeric_limits<float>::infinity());

  Panels keys(tiles, head.keys.transposed(), scratch);
  keys.include_padding();
  const Panels values(tiles, head.values, value_storage);

  NextHead next_head(head);
  for_each_row_tile(head.queries.rows, kQueryBand, [&](int64_t first, int count) {
    keys.multiply({.left = head.queries.data + first * head.queries.row_stride,
                   .left_stride = static_cast<size_t>(head.queries.row_stride),
                   .scale = head.scale,
                   .output = {.out = scores, .stride = score_stride, .bias = overhang}},
                  count, nullptr);
    for (const ScoreBias& bias : head.biases) {
      for (int query = 0; query < count; ++query) {
        rows.add_scaled(bias.data + (first + query) * bias.query_stride, bias.factor,
                        scores + query * score_stride, key_count);
      }
    }
    float inverse_sums[kQueryBand];
    tiles.exponentiate_rows(scores, count, score_stride, inverse_sums);
    values.multiply({.left = scores,
                     .left_stride = score_stride,
                     .row_scales = inverse_sums,
                     .output = {.out = head.out + first * head.out_stride,
                                .stride = static_cast<size_t>(head.out_stride)}},
                    count, &next_head);
  });
}

int64_t relative_scores_scratch(int64_t distances, int64_t size) {
  return (size + kTokensInBand) * stride_for(distances);
}

// A band of tokens is multiplied only by the distances that it can have. Each token's scores then start one
// column before those of the token above, so a stride that is one short reads them as a rectangle.
void score_distances(const RelativeScores& job, float* scratch, const KernelTable& table) {
  const FloatGemmKernels& tiles = table.float_gemm;
  const int64_t tokens = job.tokens.rows;
  const auto others = static_cast<int>(job.others());
  const size_t stride = stride_for(job.distances.rows);
  float* const products = scratch + job.tokens.columns * stride;
  copy_columns(tiles, job.distances.transposed(), 0, static_cast<int>(job.distances.rows), scratch, stride);

  for_each_row_tile(tokens, kTokensInBand, [&](int64_t first, int count) {
    const int64_t start_of_first = tokens - 1 - first;
    const int64_t begin = (start_of_first - (count - 1)) / kFloatsInLine * kFloatsInLine;
    const int64_t end = round_up(start_of_first + others, kFloatsInLine);
    for (int64_t column = begin; column < end; column += tiles.columns) {
      const auto columns = static_cast<int>(std::min<int64_t>(tiles.columns, end - column));
      run_down_rows(tiles,
                    {.left = job.tokens.data + first * job.tokens.row_stride,
                     .left_stride = static_cast<size_t>(job.tokens.row_stride),
                     .right = scratch + column,
                     .right_stride = stride,
                     .depth = static_cast<int>(job.tokens.columns),
                     .prefetch = {reinterpret_cast<const char*>(scratch), 0},
                     .output = {.out = products + column, .stride = stride, .columns = columns}},
                    count);
    }
    const MatrixView scores{products + start_of_first, count, others, static_cast<int64_t>(stride) - 1};
    if (job.transposes) {
      tiles.transpose(scores.data, scores.row_stride * sizeof(float), count, others, job.out + first,
                      tokens * sizeof(float));
    } else {
      copy_columns(tiles, scores, 0, others, job.out + first * others, others);
    }
  });
}

}  // namespace textlite::kernels

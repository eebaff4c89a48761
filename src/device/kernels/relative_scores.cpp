// A band of tokens is multiplied only by the distances that it can have. Each token's scores then start one
// column before those of the token above, so a stride that is one short reads them as a rectangle.
#include "device/kernels/relative_scores.h"

#include "device/kernels/tiling.h"

namespace textlite::kernels {
namespace {

constexpr int64_t kTokensInBand = 32;
constexpr int64_t kFloatsInLine = kCacheLine / sizeof(float);

/// One line more keeps the rows from falling into one set of the cache.
int64_t stride_for(int64_t distances) { return round_up(distances, 2 * kFloatsInLine) + kFloatsInLine; }

}  // namespace

size_t relative_scores_scratch(int64_t distances, int64_t size) {
  return (size + kTokensInBand) * stride_for(distances);
}

void score_distances(const RelativeScores& job, float* scratch, Isa isa) {
  const FloatTiles& tiles = float_tiles(isa);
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

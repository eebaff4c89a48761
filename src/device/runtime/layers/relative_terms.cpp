#include "device/runtime/layers/relative_terms.h"

#include "device/base/error.h"
#include "device/kernels/relative_scores.h"
#include "device/kernels/tiling.h"

namespace textlite {

void RelativeOperands::check(int32_t padded_length, int64_t keys, int32_t heads, int32_t size) const {
  const int64_t width = int64_t{2} * padded_length;
  const Shape& shape = distances->shape;
  bool fits = picks->shape == Shape{padded_length, padded_length} && keys <= padded_length &&
              shape.rank() == 4 && shape == Shape{1, heads, shape[2], size} && shape[2] == width;
  for (int64_t query = 0; fits && query < keys; ++query) {
    const int32_t* const row = picks->as<int32_t>().data() + query * padded_length;
    for (int64_t key = 0; key < keys; ++key) {
      fits &= row[key] == (term.of_keys ? key : query) * width + query - key + padded_length;
    }
  }
  if (!fits) {
    fail(ErrorCode::Unsupported,
         "its scores for relative positions are laid out in an unknown way; set TEXTLITE_FUSE=0 to run it");
  }
}

size_t RelativeOperands::scratch_for(int64_t keys, int64_t size) {
  return kernels::relative_scores_scratch(2 * keys, size) +
         kernels::round_up(keys * keys, kernels::kCacheLine);
}

kernels::ScoreBias RelativeOperands::bias_for(const kernels::AttentionHead& head, int64_t head_index,
                                              float* scratch) const {
  const int64_t queries = head.queries.rows;
  const int64_t keys = head.keys.rows;
  const int64_t size = head.keys.columns;
  const int64_t width = distances->shape[2];
  const float* const no_distance = distances->as<float>().data() + (head_index * width + width / 2) * size;
  // Along a query's row the distance falls, and along a key's it rises.
  const kernels::MatrixView range{
      term.of_keys ? no_distance - (keys - 1) * size : no_distance + (queries - 1) * size, queries + keys - 1,
      size, term.of_keys ? size : -size};
  float* const out = scratch + kernels::relative_scores_scratch(2 * keys, size);
  kernels::score_distances({term.of_keys ? head.keys : head.queries, range, term.of_keys, out}, scratch);
  return {out, keys, term.factor};
}

}  // namespace textlite

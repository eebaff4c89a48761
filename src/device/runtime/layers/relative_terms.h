#pragma once

#include "device/graph/tensor_view.h"
#include "device/kernels/attention.h"
#include "device/runtime/node.h"

namespace textlite {

/// A RelativeTerm's operands, for a text that was padded to T tokens.
struct RelativeOperands {
  RelativeTerm term;
  /// [1, heads, 2 T, size]: a vector for each query's place less a key's, from -T on.
  const TensorView* distances = nullptr;
  /// [T, T]: for each query and key, the place of their product among a head's T x 2 T.
  const TensorView* picks = nullptr;

  /// Throws unless the shapes are those, and the first `keys` tokens pick just what `bias_for` computes.
  void check(int32_t padded_length, int64_t keys, int32_t heads, int32_t size) const;

  /// In floats.
  static size_t scratch_for(int64_t keys, int64_t size);
  /// The bias lies in `scratch`.
  kernels::ScoreBias bias_for(const kernels::AttentionHead& head, int64_t head_index, float* scratch) const;
};

}  // namespace textlite

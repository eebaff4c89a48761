#pragma once

#include <set>

#include "device/graph/graph.h"

// Changes to a float graph that keep its results, and make it fit for integers.

namespace textlite::quantize {

/// What an attention mask adds to the score of a hidden token, after `clamp_masks`.
inline constexpr float kClampedMask = -1000;

/// Rewrites NEG, SQUARE, SQUARED_DIFFERENCE, SQRT, POW, ADD_N, ZEROS_LIKE, L2_NORMALIZATION and DIV with
/// operators that have kernels for both int8 and int16. A divisor that is not constant must be positive: see
/// the result, which lists them.
std::vector<TensorId> lower_for_integers(Graph& graph);

/// Masks add -10000 or less to scores, which no integer can hold beside the scores themselves. This shrinks
/// those constants, and returns the tensors between them and their SOFTMAX.
std::set<TensorId> clamp_masks(Graph& graph);

/// The variance in a layer norm differs a thousandfold between tokens, which is too much for 16 bits and for
/// RSQRT's table. So each row is first divided by the root of its largest value, and that is undone after.
void condition_norms(Graph& graph);

}  // namespace textlite::quantize

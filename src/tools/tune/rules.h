#pragma once

#include "tools/tune/tape.h"

// The gradient rules: one for each operator, or fused node, that lies between an encoder's weights and its
// output.

namespace textlite::tune {

/// Empty if the node has none.
GradientRule find_rule(const Tape& tape, const Node& node);

// layer_rules.cpp. These take the rows of all texts at once.
Pass linear_forward, linear_backward, layer_norm_forward, layer_norm_backward;
// attention_rule.cpp
Pass attention_forward, attention_backward;

/// gradient *= the slope at `in` of Gelu or GeluTanh, whose value there is `out`.
void gelu_backward(kernels::Unary form, const float* in, const float* out, float* gradient, size_t count);
/// Turns the gradient of a row of softmax's output into that of its input.
void softmax_backward(const float* out, float* gradient, size_t count);

// Rows of floats, by the runtime's kernels. `out` may be an operand.
inline void combine_rows(kernels::Binary op, const float* left, const float* right, float* out,
                         size_t count) {
  kernels::elementwise().binary(op, kernels::Broadcast::None, left, right, out, count);
}
inline void combine_with(kernels::Binary op, const float* left, float right, float* out, size_t count) {
  kernels::elementwise().binary(op, kernels::Broadcast::Right, left, &right, out, count);
}

}  // namespace textlite::tune

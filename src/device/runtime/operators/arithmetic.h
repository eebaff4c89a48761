#pragma once

#include "device/graph/op_code.h"
#include "device/kernels/elementwise.h"

namespace textlite::operators {

/// out = left `code` right, for a row. A comparison gives 0 or 1, and integers wrap. `out` may be an operand
/// that is not broadcast. Throws, even for an empty row, if the operator has no form for the type.
void combine(OpCode code, kernels::Broadcast broadcast, const float* left, const float* right, float* out,
             size_t count);
void combine(OpCode code, kernels::Broadcast broadcast, const int64_t* left, const int64_t* right,
             int64_t* out, size_t count);

inline int64_t wrapping_add(uint64_t left, uint64_t right) { return static_cast<int64_t>(left + right); }
inline int64_t wrapping_sub(uint64_t left, uint64_t right) { return static_cast<int64_t>(left - right); }
inline int64_t wrapping_mul(uint64_t left, uint64_t right) { return static_cast<int64_t>(left * right); }

}  // namespace textlite::operators

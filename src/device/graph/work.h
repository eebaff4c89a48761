#pragma once

#include "device/graph/graph.h"
#include "device/graph/operands.h"

namespace textlite {

/// The most for one operator: a product with a depth of 4,096 whose output fills all of a run's memory.
inline constexpr double kMaxOperatorWork = 0x1p42;

/// Roughly the multiply-adds of an operator that visits its inputs many times over: a matrix product, a
/// convolution, a pool or a sum of many. 0 for the rest, whose time follows from their operands' sizes. The
/// shape rule must have accepted the inputs, and given `output`.
double repeated_work(const Operator& op, InputViews inputs, const Shape& output);

}  // namespace textlite

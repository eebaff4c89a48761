#pragma once

#include <span>

#include "device/graph/operands.h"

namespace textlite {

/// Shape inference: finds the shapes of an operator's outputs, and throws if its inputs' shapes or its
/// options do not fit together. An omitted input is null. Returns false where a shape depends on a value that
/// is not known: one whose `data` is null, or one that only the kernel finds (WHERE, custom operators).
/// Allocates nothing.
bool infer_shapes(const Operator& op, InputViews inputs, std::span<Shape> outputs);

/// The most for one operator: a product with a depth of 4,096 whose output fills all of a run's memory.
inline constexpr double kMaxOperatorWork = 0x1p42;

/// Roughly the multiply-adds of an operator that visits its inputs many times over: a matrix product, a
/// convolution, a pool or a sum of many. 0 for the rest, whose time follows from their operands' sizes. The
/// shape rule must have accepted the inputs, and given `output`.
double repeated_work(const Operator& op, InputViews inputs, const Shape& output);

}  // namespace textlite

#pragma once

#include <span>

#include "device/graph/graph.h"
#include "device/graph/tensor_view.h"

namespace textlite {

/// Works out the shapes of an operator's outputs, and throws if its inputs' shapes or its options do not
/// fit together. An omitted input is null. Returns false where a shape depends on a value that is not known:
/// one whose `data` is null, or one that only the kernel finds (WHERE, custom operators). Allocates nothing.
bool infer_shapes(const Operator& op, std::span<const TensorView* const> inputs, std::span<Shape> outputs);

}  // namespace textlite

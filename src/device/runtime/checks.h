#pragma once

#include "device/graph/tensor_view.h"
#include "device/runtime/draft.h"

namespace textlite {

/// Throws unless every operator is known, and reads only tensors that have a value by then.
void check_wiring(const Graph& graph);

/// Applies the shape rules from the inputs on, as far as they can tell without running anything. Throws if a
/// graph with fixed inputs breaks one.
void work_out_shapes(Draft& draft);

/// Throws unless `value` may stand for the graph input `declared`.
void check_input(const Tensor& declared, const TensorView& value);

}  // namespace textlite

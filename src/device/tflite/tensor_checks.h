#pragma once

#include "device/graph/graph.h"

namespace textlite {

/// Throws unless a constant has the size of its type and shape, and the quantization parameters fit.
void check_tensor(const Tensor& tensor, const Graph& graph);

}  // namespace textlite

#pragma once

#include "tools/quantize/integer/weighted.h"

namespace textlite::quantize {

/// What a graph's float inputs and outputs become.
struct Boundary {
  DType inputs = DType::Float32;
  DType outputs = DType::Float32;
};

/// Makes each operator compute in its entry of `types`. Inputs and outputs keep their tensors, and so their
/// names and their places in signatures.
void rewrite_with_integers(Graph& graph, std::span<const DType> types, const Ranges& ranges,
                           const Boundary& boundary, SharedWeights& shared);

}  // namespace textlite::quantize

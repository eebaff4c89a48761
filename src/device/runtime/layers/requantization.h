#pragma once

#include <vector>

#include "device/runtime/node.h"

// A layer from 8 bits to 8 bits keeps its sums as whole numbers, and scales them once. That rounds exactly as
// XNNPACK does on x86; going through real values would flip a few ties, and a deep network magnifies each.

namespace textlite {

/// For each column of one of a Linear node's layers, from its sum to steps of the output. Empty, for all of
/// the node's layers, unless it is of that kind.
std::vector<float> requantization_of(const Graph& graph, const Node& node, size_t layer);

}  // namespace textlite

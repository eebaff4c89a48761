#pragma once

#include "device/runtime/frame.h"
#include "device/runtime/layers/weight_cache.h"
#include "device/runtime/node.h"

namespace textlite {

bool has_kernel(const Operator& op);

/// The kernel for any node; empty for an alias.
Kernel make_kernel(const Graph& graph, const Node& node, WeightCache& weights);

// Those with a file of their own in this folder.
Kernel make_fully_connected(const Graph& graph, const Node& node, WeightCache& weights);
Kernel make_convolution(const Graph& graph, const Node& node, WeightCache& weights);
bool suits_winograd(const Graph& graph, const Node& node);
Kernel make_winograd(const Graph& graph, const Node& node, WeightCache& weights);
Kernel make_batch_matmul(const Graph& graph, const Node& node, WeightCache& weights);
void run_attention(Frame& frame);

}  // namespace textlite

#pragma once

#include "device/runtime/kernel.h"
#include "device/runtime/layers/weight_cache.h"
#include "device/runtime/node.h"

namespace textlite {

bool has_kernel(const Operator& op);

/// The kernel for any node; null for an alias. `packed` says that it is a step of the packed encoder.
KernelPtr make_kernel(const Graph& graph, const Node& node, bool packed, WeightCache& weights);

// Those with a file of their own in this folder.
KernelPtr make_fully_connected(const Graph& graph, const Node& node, WeightCache& weights);
KernelPtr make_convolution(const Graph& graph, const Node& node, WeightCache& weights);
bool suits_winograd(const Graph& graph, const Node& node);
KernelPtr make_winograd(const Graph& graph, const Node& node, WeightCache& weights);
KernelPtr make_batch_matmul(const Graph& graph, const Node& node, WeightCache& weights);
KernelPtr make_attention(const Node& node, bool packed);

}  // namespace textlite

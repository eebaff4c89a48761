#pragma once

#include "device/runtime/kernel.h"
#include "device/runtime/layers/weight_store.h"
#include "device/runtime/node.h"

namespace textlite {

/// The kernel for any node; null for an alias. `packed` says that it is a step of the packed encoder.
std::unique_ptr<Kernel> make_kernel(const Graph& graph, const Node& node, bool packed, WeightStore& weights);

/// A Linear node with constant weights and bias, and one without.
std::unique_ptr<Kernel> make_constant_layer(const Graph& graph, const Node& node, WeightStore& weights);
std::unique_ptr<Kernel> make_computed_layer(const Graph& graph, const Node& node);

std::unique_ptr<Kernel> make_fully_connected(const Graph& graph, const Node& node, WeightStore& weights);
std::unique_ptr<Kernel> make_convolution(const Graph& graph, const Node& node, WeightStore& weights);
bool suits_winograd(const Graph& graph, const Node& node);
std::unique_ptr<Kernel> make_winograd(const Graph& graph, const Node& node, WeightStore& weights);
std::unique_ptr<Kernel> make_batch_matmul(const Graph& graph, const Node& node, WeightStore& weights);
std::unique_ptr<Kernel> make_attention(const Node& node, bool packed);
std::unique_ptr<Kernel> make_layer_norm(const Node& node);
std::unique_ptr<Kernel> make_first_rows(const Node& node);

}  // namespace textlite

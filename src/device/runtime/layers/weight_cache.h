#pragma once

#include <map>
#include <memory>
#include <tuple>

#include "device/graph/graph.h"
#include "device/kernels/packed_weights.h"

namespace textlite {

using SharedWeights = std::shared_ptr<const kernels::PackedWeights>;

/// A layer's operands. The weights' first axis counts the output columns, and the rest is their depth.
struct LayerOperands {
  TensorId input = kNoTensor;
  TensorId weights = kNoTensor;
  TensorId bias = kNoTensor;
  /// For a grouped convolution.
  int32_t group = 0;
  int32_t groups = 1;
  /// Leaves out every scale, so that the sums are whole numbers: see `requantization_of`.
  bool unscaled = false;
  /// See WeightSource.
  std::vector<float> tap_factors;
};

/// Turns a graph's constants into packed weights, once for each layer however often it is used.
class WeightCache {
 public:
  /// Throws if the operands' types or quantization do not make a scheme that LiteRT has.
  SharedWeights get(const Graph& graph, const LayerOperands& operands);
  SharedWeights add(kernels::WeightSource source);

 private:
  std::shared_ptr<kernels::WeightArena> arena_ = std::make_shared<kernels::WeightArena>();
  using Key = std::tuple<TensorId, TensorId, DType, uint32_t, int32_t, int32_t, bool, std::vector<float>>;
  std::map<Key, SharedWeights> known_;
};

}  // namespace textlite

#pragma once

#include <map>

#include "tools/quantize/integer/tensor_forms.h"
#include "tools/quantize/rounding.h"

namespace textlite::quantize {

/// Rounds each matrix to int8 once, so that weights stay shared between operators and between graphs.
class SharedWeights {
 public:
  explicit SharedWeights(ThreadPool& threads) : threads_(threads) {}

  /// A copy is made only where `least_scales` forbids the usual scales.
  RoundedWeights round(const Tensor& weights, bool by_column, std::span<const float> least_scales = {});

 private:
  ThreadPool& threads_;
  /// Each entry holds on to its float weights, so that no others can take their address.
  std::map<std::tuple<const void*, int64_t, int64_t, bool>, std::pair<Bytes, RoundedWeights>> rounded_;
};

/// Gives FULLY_CONNECTED or a convolution its int8 weights and integer bias. The bias also takes back the
/// mean error that rounding the weights causes. `op` still has its float operands.
void quantize_weights_and_bias(GraphEditor& editor, Operator& op, const TensorStorage& input,
                               const Ranges& ranges, SharedWeights& shared);

}  // namespace textlite::quantize

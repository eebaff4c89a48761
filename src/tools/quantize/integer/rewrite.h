#pragma once

#include <map>

#include "tools/quantize/integer/ranges.h"
#include "tools/quantize/quantization.h"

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

/// Makes each operator compute in its entry of `types`. Inputs and outputs keep their tensors, and so their
/// names and their places in signatures.
void rewrite_with_integers(Graph& graph, std::span<const DType> types, const Ranges& ranges,
                           const QuantizationOptions& options, SharedWeights& shared);

}  // namespace textlite::quantize

#pragma once

#include <map>
#include <string>

#include "tools/checkpoint/weights.h"
#include "tools/write/graph_builder.h"

namespace textlite::exporter {

/// In an expected shape, a dimension that the checkpoint decides.
inline constexpr int32_t kAnySize = -1;

/// Hands out a checkpoint's weights as float constants of a graph, each once, and checks their shapes.
class WeightStore {
 public:
  /// Names are tried below `prefix`, then bare. "gamma" and "beta" stand in for a last "weight" and "bias".
  WeightStore(Weights weights, std::string prefix)
      : weights_(std::move(weights)), prefix_(std::move(prefix)) {}

  const Weight* find(const std::string& name) const;
  /// Throws if the weight is missing or has another shape.
  TensorId constant(GraphBuilder& graph, const std::string& name, const Shape& expected);

  /// For a weight that a checkpoint may store under either name.
  void accept_either(const std::string& name, const std::string& other_name);

 private:
  Weights weights_;
  std::string prefix_;
  std::map<const Weight*, TensorId> constants_;
};

}  // namespace textlite::exporter

#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/checkpoint/weights.h"
#include "tools/write/graph_builder.h"

namespace textlite::exporter {

/// In an expected shape, a dimension that the checkpoint decides.
inline constexpr int32_t kAnySize = -1;

/// Hands out a checkpoint's weights as float constants of a graph, checks their shapes, and knows which of
/// them nothing has asked for.
class WeightStore {
 public:
  /// A name may have `prefix` before it or not. "gamma" and "beta" stand for a last "weight" and "bias".
  WeightStore(const Weights& weights, std::string prefix);

  const Weight* find(const std::string& name) const;
  /// Throws if the weight is missing or has another shape.
  TensorId constant(GraphBuilder& graph, const std::string& name, const Shape& expected);

  /// Adds the weight, or replaces it.
  void set(const std::string& name, Weight weight);

  /// Lets the weights that are here now go unused.
  void excuse_all();
  /// Throws, naming them, if there are trained weights that are neither in the graph nor in `spare_modules`.
  void refuse_unused(const std::vector<std::string>& spare_modules = {}) const;

 private:
  struct StoredWeight {
    /// As the checkpoint spells it.
    std::string name;
    Weight weight;
    TensorId constant = kNoTensor;
    bool is_excused = false;
  };

  std::string key_of(std::string name) const;

  std::string prefix_;
  std::map<std::string, StoredWeight> weights_;
};

}  // namespace textlite::exporter

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/checkpoint/checkpoint.h"

namespace textlite {

inline constexpr char kSetFitHeadFile[] = "model_head.pkl";
inline constexpr char kSetFitConfigFile[] = "config_setfit.json";

/// Each head that SetFit trains, as one linear layer and a function from its logits to probabilities.
struct SetFitHead {
  enum class Link {
    Softmax,
    Sigmoid,
    /// One-vs-rest for a single label: the sigmoids, divided by their sum.
    NormalizedSigmoid,
  };

  Link link = Link::Softmax;
  int32_t width = 0;
  /// [classes, width] and [classes].
  std::vector<float> weights;
  std::vector<float> biases;
  /// The classes as training saw them: names, or else numbers, which index the model's list of labels.
  std::vector<std::string> classes;
  bool has_named_classes = false;
  bool normalizes_embedding = false;
};

/// Reads model_head.pkl, which joblib wrote, as data. It executes nothing.
SetFitHead read_setfit_head(const Bytes& file);

/// With its settings, and its labels for classes. Absent if the checkpoint has no SetFit head.
std::optional<SetFitHead> find_setfit_head(const Checkpoint& checkpoint);

}  // namespace textlite

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "device/base/reporter.h"
#include "device/base/thread_pool.h"
#include "device/tasks/example.h"

namespace textlite::quantize {

/// A value for each of a graph's inputs, in their order.
using Sample = std::vector<TensorValue>;

/// Typical inputs of one graph.
struct CalibrationSet {
  std::vector<Sample> samples;
  /// Which inputs are the token ids and the attention mask. With both, padding is ignored.
  std::optional<size_t> ids_input;
  std::optional<size_t> mask_input;
};

/// A float tensor's values in one run, without those of padding. A row runs along the last axis.
struct ObservedRows {
  std::span<const float> values;
  int64_t width = 1;

  int64_t count() const { return static_cast<int64_t>(values.size()) / width; }
  const float* row(int64_t index) const { return values.data() + index * width; }
};

using Observer = FunctionRef<void(TensorId, const ObservedRows&)>;

/// Runs the samples through a float graph, and shows each float input and computed tensor. Tensors that are
/// made from the mask alone are always shown with some padding, even if no sample has any.
/// Throws, naming the operator, if the graph cannot run.
void observe_samples(const Graph& graph, const CalibrationSet& calibration, ThreadPool& threads,
                     Reporter& reporter, Observer observe);

/// The stored length of a sample, and how much of it holds tokens. Both are 0 without a mask.
struct TokenCount {
  int32_t length = 0;
  int32_t tokens = 0;

  bool is_padded() const { return tokens > 0 && tokens < length; }
};
TokenCount count_tokens(const CalibrationSet& calibration, const Sample& sample);

}  // namespace textlite::quantize

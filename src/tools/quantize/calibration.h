#pragma once

#include <optional>
#include <span>
#include <vector>

#include "device/base/thread_pool.h"
#include "device/tasks/prediction.h"
#include "tools/quantize/input_set.h"

namespace textlite::quantize {

/// Typical inputs of one graph.
struct CalibrationSet {
  std::vector<Sample> samples;
  /// Which inputs are the token ids and the attention mask. With both, padding is ignored.
  std::optional<size_t> ids_input;
  std::optional<size_t> mask_input;
};

/// The graph's inputs for each row.
CalibrationSet calibration_of(const Preprocessor& model, const InputSet& inputs);

/// The same for each of the file's graphs, with a text that fills the model.
std::vector<CalibrationSet> calibration_by_graph(const ModelFile& file, std::span<const InputSet> inputs);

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

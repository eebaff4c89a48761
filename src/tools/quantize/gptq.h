#pragma once

#include <memory>

#include "tools/quantize/calibration.h"
#include "tools/quantize/layers.h"

// GPTQ (Frantar and others, 2022). If E is the rounding error of one row of weights, and H the sum of x xᵀ
// over the layer's inputs x, then the squared error of that output is E H Eᵀ. Weights are rounded one after
// another, and each is first moved so as to cancel the errors made before it.

namespace textlite::quantize {

/// H for the inputs of a layer.
class InputMoments {
 public:
  explicit InputMoments(int64_t width) : width_(width), matrix_(width * width) {}

  void add(std::span<const float> rows, ThreadPool& threads);
  /// Ends the adding, and turns H into the lower triangular L for which H = L Lᵀ.
  void factor(ThreadPool& threads);

  const float* row(int64_t index) const { return &matrix_[index * width_]; }
  /// The mean square of each input.
  const std::vector<float>& energies() const { return energies_; }

 private:
  void flush(ThreadPool& threads);
  void factor_panel(int64_t first, int64_t end, float damping, ThreadPool& threads);

  int64_t width_;
  int64_t count_ = 0;
  std::vector<float> matrix_;  // only the lower triangle is kept up
  std::vector<float> pending_;
  std::vector<float> energies_;
};

/// Factored moments for each layer that is only ever FULLY_CONNECTED, and null for the others.
/// `calibration` has an entry for each graph, or none at all.
std::vector<std::shared_ptr<InputMoments>> measure_moments(const ModelFile& model,
                                                           std::span<const WeightedLayer> layers,
                                                           std::span<const CalibrationSet> calibration,
                                                           ThreadPool& threads, Reporter& reporter);

/// As `round_to_int4` with blocks, but so that the outputs change least rather than the weights.
RoundedWeights round_with_feedback(const WeightMatrix& weights, const InputMoments& moments,
                                   int32_t block_size, ThreadPool& threads);

}  // namespace textlite::quantize

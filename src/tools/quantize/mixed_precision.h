#pragma once

#include <map>

#include "tools/quantize/gptq.h"
#include "tools/quantize/weight_only.h"

namespace textlite::quantize {

/// Mixtures of int4, dynamic int8 and float, from the smallest file up. Each rung widens one layer: the one
/// that removes the most noise for each byte that it adds. A search then needs only a few real evaluations.
class MixedPrecision {
 public:
  /// It ends where the weights would be as large as fp16 makes them.
  MixedPrecision(ModelFile model, std::span<const Calibration> calibration, ThreadPool& threads,
                 Reporter& reporter);

  size_t rungs() const { return steps_.size() + 1; }
  ModelFile model_at(size_t rung);
  /// How many layers have each type.
  std::map<DType, int> mixture_at(size_t rung);

 private:
  struct Step {
    size_t layer;
    Format format;
  };

  std::vector<Format> formats_at(size_t rung) const;
  const RoundedWeights& rounded(size_t layer, Format format);
  void order_steps();

  ModelFile model_;
  ThreadPool& threads_;
  std::vector<Layer> layers_;
  std::vector<std::shared_ptr<InputMoments>> moments_;
  std::map<std::pair<size_t, Format>, RoundedWeights> rounded_;
  std::vector<Step> steps_;
};

}  // namespace textlite::quantize

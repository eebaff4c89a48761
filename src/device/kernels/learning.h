#pragma once

#include <cstddef>
#include <cstdint>

#include "device/kernels/isa.h"

namespace textlite::kernels {

/// Some rows of a table. Its width is a multiple of 4, and an id may repeat.
struct ChosenRows {
  float* table;
  int width;
  const int32_t* ids;
  int count;
};

struct AdamState {
  float* weights;
  float* means;
  float* squares;
  size_t count;
};

inline constexpr float kAdamMeanDecay = 0.9F;
inline constexpr float kAdamSquareDecay = 0.999F;
inline constexpr float kAdamEpsilon = 1e-4F;

/// The inner loops of training. Every instruction set gives the same bits.
struct LearningKernels {
  void (*sum_rows)(const ChosenRows& rows, float* sum);
  /// Each row += rates[its id] * step
  void (*add_to_rows)(const ChosenRows& rows, const float* rates, const float* step);
  /// `rate` includes the correction for the moments' start at zero.
  void (*adam_step)(const AdamState& state, const float* gradients, float rate);
};

const LearningKernels& learning(Isa isa = active_isa());

extern const LearningKernels kScalarLearning, kAvx2Learning, kAvx512Learning, kNeonLearning;

}  // namespace textlite::kernels

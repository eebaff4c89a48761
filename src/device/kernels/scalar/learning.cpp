#include "device/kernels/learning.h"

#include <algorithm>
#include <cmath>

namespace textlite::kernels {
namespace {

float* chosen_row(const ChosenRows& rows, int index) {
  return rows.table + size_t{1} * rows.ids[index] * rows.width;
}

void scalar_sum_rows(const ChosenRows& rows, float* sum) {
  std::fill_n(sum, rows.width, 0.0F);
  for (int i = 0; i < rows.count; ++i) {
    for (int column = 0; column < rows.width; ++column) sum[column] += chosen_row(rows, i)[column];
  }
}

void scalar_add_to_rows(const ChosenRows& rows, const float* rates, const float* step) {
  for (int i = 0; i < rows.count; ++i) {
    for (int column = 0; column < rows.width; ++column)
      chosen_row(rows, i)[column] += rates[rows.ids[i]] * step[column];
  }
}

void scalar_adam_step(const AdamState& state, const float* gradients, float rate) {
  for (size_t i = 0; i < state.count; ++i) {
    state.means[i] = kAdamMeanDecay * state.means[i] + (1 - kAdamMeanDecay) * gradients[i];
    state.squares[i] =
        kAdamSquareDecay * state.squares[i] + (1 - kAdamSquareDecay) * gradients[i] * gradients[i];
    state.weights[i] -= rate * state.means[i] / (std::sqrt(state.squares[i]) + kAdamEpsilon);
  }
}

}  // namespace

constinit const LearningKernels kScalarLearning = {scalar_sum_rows, scalar_add_to_rows, scalar_adam_step};

}  // namespace textlite::kernels

#pragma once

#include "device/kernels/learning.h"
#include "device/kernels/vector/lanes.h"

namespace textlite::kernels {

/// LearningKernels over a vector type.
template <typename V>
class VectorLearning {
 public:
  static constexpr LearningKernels table() { return {sum_rows, add_to_rows, adam_step}; }

 private:
  using L = Lanes<V>;

  /// Some neighbouring columns of a row, held in registers.
  template <int kColumns>
  struct Strip {
    static constexpr int kLanes = kColumns < L::kCount ? kColumns : L::kCount;
    static constexpr int kParts = kColumns / kLanes;
    using Part [[gnu::vector_size(kLanes * sizeof(float))]] = float;

    static TEXTLITE_INLINE Part load(const float* from, int part) {
      Part value;
      __builtin_memcpy(&value, from + part * kLanes, sizeof value);
      return value;
    }

    static void sum(const ChosenRows rows, int column, float* sum) {
      Part totals[kParts] = {};
      for (int i = 0; i < rows.count; ++i) {
        const float* row = rows.table + size_t{1} * rows.ids[i] * rows.width + column;
        TEXTLITE_UNROLL
        for (int part = 0; part < kParts; ++part) totals[part] += load(row, part);
      }
      __builtin_memcpy(sum + column, totals, sizeof totals);
    }

    static void add(const ChosenRows rows, int column, const float* rates, const float* step) {
      Part steps[kParts];
      __builtin_memcpy(steps, step + column, sizeof steps);
      for (int i = 0; i < rows.count; ++i) {
        float* row = rows.table + size_t{1} * rows.ids[i] * rows.width + column;
        const float rate = rates[rows.ids[i]];
        TEXTLITE_UNROLL
        for (int part = 0; part < kParts; ++part)
          L::store(row + part * kLanes, load(row, part) + rate * steps[part]);
      }
    }
  };

  /// Covers the columns from `column` on with the widest strips that fit.
  template <int kColumns = 32, typename Body>
  static TEXTLITE_INLINE void in_strips(int column, int width, Body body) {
    for (; column + kColumns <= width; column += kColumns) body(Strip<kColumns>(), column);
    if constexpr (kColumns > 4) in_strips<kColumns / 2>(column, width, body);
  }

  static void sum_rows(const ChosenRows& rows, float* sum) {
    in_strips(0, rows.width, [&](auto strip, int column) { strip.sum(rows, column, sum); });
  }

  static void add_to_rows(const ChosenRows& rows, const float* rates, const float* step) {
    in_strips(0, rows.width, [&](auto strip, int column) { strip.add(rows, column, rates, step); });
  }

  static void adam_step(const AdamState& state, const float* gradients, float rate) {
    L::for_each(
        state.count, [&](size_t i, size_t lanes) __attribute__((always_inline)) {
          const auto gradient = L::load_some(gradients + i, lanes);
          const auto mean =
              kAdamMeanDecay * L::load_some(state.means + i, lanes) + (1 - kAdamMeanDecay) * gradient;
          const auto square = kAdamSquareDecay * L::load_some(state.squares + i, lanes) +
                              (1 - kAdamSquareDecay) * gradient * gradient;
          const auto change = rate * mean / (V::sqrt(square) + kAdamEpsilon);
          L::store_some(state.means + i, mean, lanes);
          L::store_some(state.squares + i, square, lanes);
          L::store_some(state.weights + i, L::load_some(state.weights + i, lanes) - change, lanes);
        });
  }
};

}  // namespace textlite::kernels

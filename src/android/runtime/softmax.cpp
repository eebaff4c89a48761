#include "android/runtime/softmax.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "device/base/error.h"

namespace textlite::android {
namespace {

/// A logit this far below the best counts as impossible.
constexpr float kNegligibleLogit = -16;

/// The mantissas of 2^(i/128).
using PowerMantissas = std::array<uint32_t, 128>;

const PowerMantissas& power_mantissas() {
  static const PowerMantissas mantissas = [] {
    PowerMantissas table{};
    for (size_t step = 0; step < table.size(); ++step) table[step] = (std::exp2(step / 128.0) - 1) * 0x1p23;
    return table;
  }();
  return mantissas;
}

/// Adding 2^16 + 127 rounds x log2(e) to 128ths, and leaves the result's exponent just above those bits.
float table_exp(float x, const PowerMantissas& mantissas) {
  const auto bits = std::bit_cast<uint32_t>(x * 1.44269504F + 65663.0F);
  return std::bit_cast<float>((bits >> 7 & 255) << 23 | mantissas[bits & 127]);
}

}  // namespace

void check_logits(std::span<const float> logits) {
  bool finite = true;
  for (const float logit : logits) finite &= std::isfinite(logit);
  if (!finite) fail(ErrorCode::Damaged, "the model's weights overflow on this text; get the file again");
}

std::vector<float> softmax(std::span<const float> logits, float shift) {
  const PowerMantissas& mantissas = power_mantissas();
  std::vector<float> probabilities(logits.size());
  float total = 0;
  for (size_t label = 0; label < logits.size(); ++label) {
    const float gap = logits[label] - shift;
    if (gap >= kNegligibleLogit) probabilities[label] = table_exp(gap, mantissas);
    total += probabilities[label];
  }
  if (total == 0) return probabilities;
  for (float& probability : probabilities) probability /= total;
  return probabilities;
}

float probability_of_best(std::span<const float> logits, size_t best) {
  const PowerMantissas& mantissas = power_mantissas();
  float total = 1;
  for (size_t label = 0; label < logits.size(); ++label) {
    const float gap = logits[label] - logits[best];
    if (gap > kNegligibleLogit && label != best) total += table_exp(gap, mantissas);
  }
  return 1 / total;
}

}  // namespace textlite::android

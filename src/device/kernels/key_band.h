#pragma once

#include <cstdint>

namespace textlite::kernels {

/// An attention mask by distance: query i sees the keys from i - `before` to i + `after`. A causal mask has
/// nothing after, and a sliding window limits both sides.
struct KeyBand {
  /// No score this low or lower leaves its key any weight in float32.
  static constexpr float kMaskedScore = -10000;

  int32_t before = INT32_MAX;
  int32_t after = INT32_MAX;
  /// What the other keys' scores have added. At most kMaskedScore.
  float hidden = kMaskedScore;
};

}  // namespace textlite::kernels

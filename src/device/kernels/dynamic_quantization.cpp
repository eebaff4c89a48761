#include "device/kernels/dynamic_quantization.h"

#include <algorithm>
#include <cmath>

namespace textlite::kernels {

Affine dynamic_quantization(const ElementwiseKernels& kernels, const float* values, size_t count,
                            RowRange range) {
  // The range holds zero, so that zero is exact.
  float low = 0;
  float high = 0;
  kernels.widen_range(values, count, low, high);
  const float scale = range == RowRange::Symmetric ? std::max(-low, high) / 127 : (high - low) / 255;
  if (!std::isnormal(scale)) return {std::isinf(scale) ? scale : 1, 0};
  if (range == RowRange::Symmetric) return {scale, 0};
  constexpr float kDropsFraction = 0x1.8p23F;  // adding it rounds, without a call to the C library
  const float zero_point = std::clamp(-128 - low / scale, -128.0F, 127.0F);
  return {scale, static_cast<int32_t>((zero_point + kDropsFraction) - kDropsFraction)};
}

}  // namespace textlite::kernels

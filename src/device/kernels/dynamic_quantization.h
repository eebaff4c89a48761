#pragma once

#include <cstdint>

#include "device/kernels/elementwise.h"

namespace textlite::kernels {

enum class RowRange { Asymmetric, Symmetric };

/// The int8 quantization that LiteRT gives these values under dynamic quantization.
Affine dynamic_quantization(const ElementwiseKernels& kernels, const float* values, size_t count,
                            RowRange range);

}  // namespace textlite::kernels

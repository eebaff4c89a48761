#pragma once

#include <cstddef>
#include <cstdint>

#include "device/kernels/isa.h"

namespace textlite::kernels {

/// out = clamp((bias + left * left_factor + right * right_factor) >> shift) + zero_point, on unsigned bytes.
struct FixedPointSum {
  /// 0x80 for int8, to make it unsigned and back.
  int32_t sign_flip = 0;
  int32_t left_factor = 0;
  int32_t right_factor = 0;
  int32_t bias = 0;
  int32_t shift = 0;
  int32_t low = 0;
  int32_t high = 0;
  int32_t zero_point = 0;
};

using FixedPointSumRow = void(const FixedPointSum& sum, const uint8_t* left, const uint8_t* right,
                              uint8_t* out, size_t count);

FixedPointSumRow* fixed_point_sum_kernel(Isa isa = active_isa());

/// What the folders of those names define.
FixedPointSumRow avx2_fixed_point_sum, avx512_fixed_point_sum, neon_fixed_point_sum;

}  // namespace textlite::kernels

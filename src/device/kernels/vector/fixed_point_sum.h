#pragma once

#include "device/kernels/fixed_point_sum.h"
#include "device/kernels/vector/lanes.h"

namespace textlite::kernels {

template <typename V>
void sum_in_fixed_point(const FixedPointSum sum, const uint8_t* left, const uint8_t* right, uint8_t* out,
                        size_t count) {
  // For a vector or for one value.
  const auto result = [&](auto a, auto b) __attribute__((always_inline)) {
    auto steps =
        (sum.bias + (a ^ sum.sign_flip) * sum.left_factor + (b ^ sum.sign_flip) * sum.right_factor) >>
        sum.shift;
    steps = steps < sum.low ? sum.low : steps;
    steps = steps > sum.high ? sum.high : steps;
    return (steps + sum.zero_point) ^ sum.sign_flip;
  };
  size_t i = 0;
  if constexpr (requires { typename V::Int; }) {
    for (; i + Lanes<V>::kCount <= count; i += Lanes<V>::kCount) {
      V::store_narrow(out + i, result(V::load_wide(left + i), V::load_wide(right + i)));
    }
  }
  for (; i < count; ++i) out[i] = result(left[i], right[i]);
}

}  // namespace textlite::kernels

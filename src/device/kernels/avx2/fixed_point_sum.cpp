#include "device/kernels/vector/fixed_point_sum.h"

#include "device/kernels/avx2/simd.h"

namespace textlite::kernels {

void avx2_fixed_point_sum(const FixedPointSum& sum, const uint8_t* left, const uint8_t* right, uint8_t* out,
                          size_t count) {
  sum_in_fixed_point<Avx2>(sum, left, right, out, count);
}

}  // namespace textlite::kernels

#include "device/kernels/vector/fixed_point_sum.h"

namespace textlite::kernels {
namespace {

struct NoVectors {};

void scalar_fixed_point_sum(const FixedPointSum& sum, const uint8_t* left, const uint8_t* right, uint8_t* out,
                            size_t count) {
  sum_in_fixed_point<NoVectors>(sum, left, right, out, count);
}

}  // namespace

FixedPointSumRow* fixed_point_sum_kernel([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  if (isa != Isa::Scalar) return isa == Isa::Avx512 ? avx512_fixed_point_sum : avx2_fixed_point_sum;
#elif defined(__aarch64__)
  if (isa != Isa::Scalar) return neon_fixed_point_sum;
#endif
  return scalar_fixed_point_sum;
}

}  // namespace textlite::kernels

#include "device/kernels/row_sum.h"

namespace textlite::kernels {

RowSumKernel row_sum_kernel(Isa isa) {
  if (isa == Isa::Scalar) return nullptr;
#if defined(__x86_64__)
  return avx2_row_sum;  // rows are too short to gain from AVX-512
#elif defined(__aarch64__)
  return neon_row_sum;
#else
  return nullptr;
#endif
}

}  // namespace textlite::kernels

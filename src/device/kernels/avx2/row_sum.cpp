#include "device/kernels/vector/row_sum.h"

#include "device/kernels/avx2/simd.h"

namespace textlite::kernels {
namespace {

struct Avx2Widening : Avx2 {
  static TEXTLITE_INLINE Int widen_bytes(const uint8_t* from) {
    return reinterpret_cast<Int>(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
  }
  static TEXTLITE_INLINE Int widen_halves(const uint8_t* from) {
    return reinterpret_cast<Int>(_mm256_cvtepu16_epi32(Lanes<Avx2>::load<__m128i>(from)));
  }
};

}  // namespace

void avx2_row_sum(const RowSum& job) { VectorRowSum<Avx2Widening>::run(job); }

}  // namespace textlite::kernels

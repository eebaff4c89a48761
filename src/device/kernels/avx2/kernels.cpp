#include "device/kernels/avx2/simd.h"
#include "device/kernels/instruction_sets.h"
#include "device/kernels/vector/float_tile.h"
#include "device/kernels/vector/int8_tile.h"
#include "device/kernels/vector/rows.h"

namespace textlite::kernels {
namespace {

/// AVX2's byte product saturates, so both sides are widened to 16 bits, where pairs add up exactly.
struct WideningProduct {
  using Int = Avx2::Int;
  static constexpr int kRows = 6;
  static constexpr int kVectors = 2;
  static constexpr int kDepthGroup = 2;
  static constexpr RowFormat kRowFormat = RowFormat::Signed16;
  template <int kSomeRows>
  using Sums = DotSums<Avx2, WideningProduct, kSomeRows>;

  static TEXTLITE_INLINE __m256i load_left(const char* from) {
    return _mm256_set1_epi32(Lanes<Avx2>::load<int32_t>(from));
  }
  static TEXTLITE_INLINE __m256i load_weights(const int8_t* from) {
    return _mm256_cvtepi8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
  }
  static TEXTLITE_INLINE Int dot(Int sums, __m256i left, __m256i weights) {
    return sums + reinterpret_cast<Int>(_mm256_madd_epi16(left, weights));
  }
};

}  // namespace

constinit const ElementwiseKernels kAvx2Elementwise = VectorRows<Avx2>::table();
constinit const FloatTiles kAvx2FloatTiles = VectorFloatTiles<Avx2, 2>::table();
constinit const Int8Tiles kAvx2Int8Tiles = VectorInt8Tiles<Avx2, WideningProduct>::table();

}  // namespace textlite::kernels

// x86-64 with AVX-512 and VNNI.
#if defined(__x86_64__)

#include "device/kernels/isa/avx512.h"

#include "device/kernels/kernel_table.h"
#include "device/kernels/vector/elementwise.h"
#include "device/kernels/vector/float_tile.h"
#include "device/kernels/vector/int8_tile.h"
#include "device/kernels/vector/ngram_kernels.h"
#include "device/kernels/vector/rounded_attention.h"

namespace textlite::kernels {
namespace {

using Avx512 = Avx512Vectors<struct VnniFile>;

/// VNNI adds four products of unsigned and signed bytes to each lane.
struct VnniProduct {
  using Int = Avx512::Int;
  static constexpr int kRows = 6;
  static constexpr int kVectors = 4;
  static constexpr int kDepthGroup = 4;
  static constexpr RowFormat kRowFormat = RowFormat::Unsigned8;
  template <int kSomeRows>
  using Sums = DotSums<Avx512, VnniProduct, kSomeRows>;

  static TEXTLITE_INLINE Int load_left(const char* from) {
    return Lanes<Avx512>::load<int32_t>(from) + Int{};
  }
  static TEXTLITE_INLINE Int load_weights(const int8_t* from) { return Lanes<Avx512>::load<Int>(from); }
  static TEXTLITE_INLINE Int dot(Int sums, Int left, Int weights) {
    // With the intrinsic, GCC 12 copies every sum to another register on every step.
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(left), "v"(weights));
    return sums;
  }
  static TEXTLITE_INLINE Int add_pairs(Int sums, Int left, Int right) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(left), "v"(right));
    return sums;
  }
};

/// Only AVX-512 multiplies 64-bit lanes.
int32_t hash_windows(const ShortHashes& job, int32_t* ids) {
  if (job.length > ShortHashes::kMaxLength || job.buckets > ShortHashes::kMaxBuckets) return 0;
  using Words = uint64_t __attribute__((vector_size(64)));
  using Doubles = double __attribute__((vector_size(64)));
  using Ids = int32_t __attribute__((vector_size(32)));
  constexpr int kLanes = 8;

  // Lane i picks the eight bytes from i on.
  const Words picks = Words{0, 1, 2, 3, 4, 5, 6, 7} * 0x0101010101010101 + 0x0706050403020100;
  const uint64_t window_mask = ~uint64_t{0} >> (64 - 8 * job.length);
  const uint64_t start = job.seed ^ (job.length * kMurmurMultiplier);
  const uint64_t high_half_weight =
      (uint32_t{0} - static_cast<uint32_t>(job.buckets)) % static_cast<uint32_t>(job.buckets);
  const auto buckets = static_cast<double>(job.buckets);
  const double inverse = 1 / buckets;

  const int32_t count = job.windows / kLanes * kLanes;
  for (int32_t first = 0; first < count; first += kLanes) {
    const __m512i text =
        _mm512_broadcast_i32x4(_mm_loadu_si128(reinterpret_cast<const __m128i*>(job.bytes + first)));
    const auto words = reinterpret_cast<Words>(_mm512_shuffle_epi8(text, reinterpret_cast<__m512i>(picks)));
    Words hash = ((words & window_mask) ^ start) * kMurmurMultiplier;
    hash = (hash ^ (hash >> kMurmurShift)) * kMurmurMultiplier;
    hash ^= hash >> kMurmurShift;

    // With 2^32 mod buckets in place of 2^32, the remainder is the same and a double holds the number
    // exactly.
    const Doubles folded =
        __builtin_convertvector((hash >> 32) * high_half_weight + (hash & 0xFFFFFFFF), Doubles);
    const Doubles quotient =
        _mm512_roundscale_pd(folded * inverse, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
    const Doubles rest = folded - quotient * buckets;
    const Ids numbered = __builtin_convertvector(rest < 0 ? rest + buckets : rest, Ids) + 1;
    __builtin_memcpy(ids + first, &numbered, sizeof numbered);
  }
  return count;
}

}  // namespace

KernelTable avx512_kernels() {
  return {.name = "avx512",
          .elementwise = VectorElementwise<Avx512>::table(),
          .float_gemm = VectorFloatGemm<Avx512, 4>::table_with_widening(),
          .int8_gemm = VectorInt8Gemm<Avx512, VnniProduct>::table(),
          .learning = VectorLearning<Avx512>::table(),
          .embedding_bag = avx2_kernels().embedding_bag,  // rows are too short to gain from wider vectors
          .hash_windows = hash_windows,
          .row_products = avx2_kernels().row_products,  // memory sets its pace
          .rounded_attention = VectorRoundedAttention<Avx512, Int16Pairs<Avx512, VnniProduct, 8>>::table()};
}

}  // namespace textlite::kernels

#endif

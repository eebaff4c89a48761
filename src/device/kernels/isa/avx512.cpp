// x86-64 with AVX-512 and VNNI.
#if defined(__x86_64__)

// GCC 12 takes the deliberately undefined vectors in its own intrinsics for mistakes.
#pragma GCC diagnostic ignored "-Wuninitialized"
#include <immintrin.h>

#include "device/kernels/kernel_table.h"
#include "device/kernels/vector/elementwise.h"
#include "device/kernels/vector/float_tile.h"
#include "device/kernels/vector/int8_tile.h"
#include "device/kernels/vector/ngram_kernels.h"

namespace textlite::kernels {
namespace {

struct Avx512 {
  using Float = float __attribute__((vector_size(64)));
  using Int = int32_t __attribute__((vector_size(64)));
  using Unsigned = uint32_t __attribute__((vector_size(64)));
  using Shorts = uint16_t __attribute__((vector_size(64)));
  using Bytes = uint8_t __attribute__((vector_size(64)));
  static constexpr Int kLaneIndexes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

  static TEXTLITE_INLINE Float multiply_add(Float a, Float b, Float c) { return _mm512_fmadd_ps(a, b, c); }
  /// These give `b` where either is NaN.
  static TEXTLITE_INLINE Float min(Float a, Float b) { return _mm512_min_ps(a, b); }
  static TEXTLITE_INLINE Float max(Float a, Float b) { return _mm512_max_ps(a, b); }
  static TEXTLITE_INLINE Float sqrt(Float x) { return _mm512_sqrt_ps(x); }
  static TEXTLITE_INLINE Int round(Float x) { return reinterpret_cast<Int>(_mm512_cvtps_epi32(x)); }
  static TEXTLITE_INLINE float sum(Float x) { return _mm512_reduce_add_ps(x); }
  static TEXTLITE_INLINE float largest(Float x) { return _mm512_reduce_max_ps(x); }

  /// By the lowest five bits of each index.
  static TEXTLITE_INLINE Float look_up(const Float (&table)[2], Int indexes) {
    return _mm512_permutex2var_ps(table[0], reinterpret_cast<__m512i>(indexes), table[1]);
  }

  static TEXTLITE_INLINE Float load_partial(const float* from, int count, Float fill) {
    return _mm512_mask_loadu_ps(fill, (1U << count) - 1, from);
  }
  static TEXTLITE_INLINE void store_partial(float* to, Float x, int count) {
    _mm512_mask_storeu_ps(to, (1U << count) - 1, x);
  }

  static TEXTLITE_INLINE Int load_wide(const int8_t* from) {
    return reinterpret_cast<Int>(
        _mm512_cvtepi8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
  }
  static TEXTLITE_INLINE Int load_wide(const uint8_t* from) {
    return reinterpret_cast<Int>(
        _mm512_cvtepu8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
  }
  static TEXTLITE_INLINE Int load_wide(const int16_t* from) {
    return reinterpret_cast<Int>(
        _mm512_cvtepi16_epi32(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from))));
  }
  static TEXTLITE_INLINE Float load_float16(const uint16_t* from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)));
  }

  /// The values are in T's range.
  template <typename T>
  static TEXTLITE_INLINE void store_narrow(T* to, Int x) {
    if constexpr (sizeof(T) == 1) {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm512_cvtepi32_epi8(reinterpret_cast<__m512i>(x)));
    } else {
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                          _mm512_cvtepi32_epi16(reinterpret_cast<__m512i>(x)));
    }
  }

  /// Half the shuffles of four `store_narrow`. Packing works within quarters, which the last step puts in
  /// order.
  static TEXTLITE_INLINE void store_four_narrow(uint8_t* to, Int a, Int b, Int c, Int d) {
    const __m512i first = _mm512_packs_epi32(reinterpret_cast<__m512i>(a), reinterpret_cast<__m512i>(b));
    const __m512i second = _mm512_packs_epi32(reinterpret_cast<__m512i>(c), reinterpret_cast<__m512i>(d));
    const auto bytes = reinterpret_cast<Int>(_mm512_packus_epi16(first, second));
    Lanes<Avx512>::store(
        to, __builtin_shufflevector(bytes, bytes, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
  }
};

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
          .float_gemm = VectorFloatGemm<Avx512, 4>::table(),
          .int8_gemm = VectorInt8Gemm<Avx512, VnniProduct>::table(),
          .learning = VectorLearning<Avx512>::table(),
          .embedding_bag = avx2_kernels().embedding_bag,  // rows are too short to gain from wider vectors
          .hash_windows = hash_windows};
}

}  // namespace textlite::kernels

#endif

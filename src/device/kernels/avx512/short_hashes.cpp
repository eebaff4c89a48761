#include "device/kernels/short_hashes.h"

#include "device/kernels/avx512/simd.h"

namespace textlite::kernels {

int32_t avx512_hash_windows(const ShortHashes& job, int32_t* ids) {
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

}  // namespace textlite::kernels

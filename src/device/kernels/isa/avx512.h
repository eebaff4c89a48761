#pragma once

// GCC 12 takes the deliberately undefined vectors in its own intrinsics for mistakes.
#pragma GCC diagnostic ignored "-Wuninitialized"
#include <immintrin.h>

#include "device/kernels/vector/lanes.h"

namespace textlite::kernels {

/// `File` is a type of the including file alone, so that the linker never mixes two files' copies.
template <typename File>
struct Avx512Vectors {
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
    Lanes<Avx512Vectors>::store(
        to, __builtin_shufflevector(bytes, bytes, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
  }
};

}  // namespace textlite::kernels

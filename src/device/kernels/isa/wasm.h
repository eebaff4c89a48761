#pragma once

#include <wasm_simd128.h>

#include "device/kernels/kernel_table.h"
#include "device/kernels/vector/elementwise.h"
#include "device/kernels/vector/float_tile.h"
#include "device/kernels/vector/int8_tile.h"
#include "device/kernels/vector/ngram_kernels.h"
#include "device/kernels/vector/row_products.h"

namespace textlite::kernels {

/// WebAssembly's SIMD128. With `kRelaxed`, a multiply-add may be fused.
template <bool kRelaxed>
struct Wasm {
  using Float = float __attribute__((vector_size(16)));
  using Int = v128_t;
  using Unsigned = uint32_t __attribute__((vector_size(16)));
  using Shorts = uint16_t __attribute__((vector_size(16)));
  using Bytes = uint8_t __attribute__((vector_size(16)));
  static constexpr Int kLaneIndexes = {0, 1, 2, 3};

  static TEXTLITE_INLINE Int bits(Float x) { return reinterpret_cast<Int>(x); }
  static TEXTLITE_INLINE Float real(Int x) { return reinterpret_cast<Float>(x); }

  static TEXTLITE_INLINE Float multiply_add(Float a, Float b, Float c) {
#ifdef __wasm_relaxed_simd__
    return real(wasm_f32x4_relaxed_madd(bits(a), bits(b), bits(c)));
#else
    return a * b + c;
#endif
  }
  /// These give `b` where either is NaN. The plain `min` and `max` take eight instructions on x86.
  static TEXTLITE_INLINE Float min(Float a, Float b) { return real(wasm_f32x4_pmin(bits(b), bits(a))); }
  static TEXTLITE_INLINE Float max(Float a, Float b) { return real(wasm_f32x4_pmax(bits(b), bits(a))); }
  static TEXTLITE_INLINE Float sqrt(Float x) { return real(wasm_f32x4_sqrt(bits(x))); }
  /// The saturating conversion is far slower.
  static TEXTLITE_INLINE Int round(Float x) { return VectorMath<Wasm>::round_small(x); }

  static TEXTLITE_INLINE float sum(Float x) {
    x += __builtin_shufflevector(x, x, 2, 3, 0, 1);
    return x[0] + x[1];
  }
  static TEXTLITE_INLINE float largest(Float x) {
    x = max(x, __builtin_shufflevector(x, x, 2, 3, 0, 1));
    return x[0] > x[1] ? x[0] : x[1];
  }

  /// Lane by lane, since a copy of any length is a call into the engine.
  static TEXTLITE_INLINE Float load_partial(const float* from, int count, Float fill) {
    if (count > 0) fill[0] = from[0];
    if (count > 1) fill[1] = from[1];
    if (count > 2) fill[2] = from[2];
    return fill;
  }
  static TEXTLITE_INLINE void store_partial(float* to, Float x, int count) {
    if (count > 0) to[0] = x[0];
    if (count > 1) to[1] = x[1];
    if (count > 2) to[2] = x[2];
  }

  static TEXTLITE_INLINE Int load_wide(const int8_t* from) {
    return wasm_i32x4_extend_low_i16x8(wasm_i16x8_extend_low_i8x16(wasm_v128_load32_zero(from)));
  }
  static TEXTLITE_INLINE Int load_wide(const uint8_t* from) {
    return wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(from)));
  }
  static TEXTLITE_INLINE Int load_wide(const int16_t* from) { return wasm_i32x4_load16x4(from); }
  static TEXTLITE_INLINE Int load_wide_pairs(const uint8_t* from) { return wasm_u32x4_load16x4(from); }
  static TEXTLITE_INLINE Float load_float16(const uint16_t* from) {
    return VectorMath<Wasm>::widen_float16(wasm_u32x4_load16x4(from));
  }

  static TEXTLITE_INLINE Int add_products(Int sums, const int8_t* bytes, const int16_t* shorts) {
    return sums + wasm_i32x4_dot_i16x8(wasm_i16x8_load8x8(bytes), wasm_v128_load(shorts));
  }

  /// The values are in T's range.
  template <typename T>
  static TEXTLITE_INLINE void store_narrow(T* to, Int x) {
    const Int halves = wasm_i16x8_narrow_i32x4(x, x);
    if constexpr (sizeof(T) == 1) {
      wasm_v128_store32_lane(to, to_bytes<T>(halves, halves), 0);
    } else {
      wasm_v128_store64_lane(to, halves, 0);
    }
  }
  template <typename T>
  requires(sizeof(T) == 1) static TEXTLITE_INLINE void store_four_narrow(T* to, Int a, Int b, Int c, Int d) {
    wasm_v128_store(to, to_bytes<T>(wasm_i16x8_narrow_i32x4(a, b), wasm_i16x8_narrow_i32x4(c, d)));
  }

  template <typename Product>
  static constexpr KernelTable table(const char* name) {
    return {.name = name,
            .elementwise = VectorElementwise<Wasm>::table(),
            .float_gemm = VectorFloatGemm<Wasm, 2, 5>::table(),
            .int8_gemm = VectorInt8Gemm<Wasm, Product>::table(),
            .learning = VectorLearning<Wasm>::table(),
            .embedding_bag = VectorEmbeddingBag<Wasm>::run,
            .row_products = vector_row_products<Wasm>};
  }

 private:
  template <typename T>
  static TEXTLITE_INLINE Int to_bytes(Int low, Int high) {
    return T(-1) < 0 ? wasm_i8x16_narrow_i16x8(low, high) : wasm_u8x16_narrow_i16x8(low, high);
  }
};

}  // namespace textlite::kernels

#pragma once

#include <arm_neon.h>

#include "device/kernels/vector/math.h"

namespace textlite::kernels {

/// `Extension` only makes the type distinct, so that code compiled for one extension never serves another.
template <typename Extension>
struct Neon {
  using Float = float32x4_t;
  using Int = int32x4_t;
  using Unsigned = uint32x4_t;
  using Shorts = uint16x8_t;
  using Bytes = uint8x16_t;
  static constexpr Int kLaneIndexes = {0, 1, 2, 3};

  /// These give `b` where either is NaN.
  static TEXTLITE_INLINE Float min(Float a, Float b) { return vbslq_f32(vcltq_f32(a, b), a, b); }
  static TEXTLITE_INLINE Float max(Float a, Float b) { return vbslq_f32(vcgtq_f32(a, b), a, b); }

#ifdef __aarch64__
  static TEXTLITE_INLINE Float multiply_add(Float a, Float b, Float c) { return vfmaq_f32(c, a, b); }
  static TEXTLITE_INLINE Float sqrt(Float x) { return vsqrtq_f32(x); }
  static TEXTLITE_INLINE Int round(Float x) { return vcvtnq_s32_f32(x); }
  static TEXTLITE_INLINE float sum(Float x) { return vaddvq_f32(x); }
  static TEXTLITE_INLINE float largest(Float x) { return vmaxvq_f32(x); }
  /// Volatile instructions keep their order. GCC would move a tile's loads ahead, and run out of registers.
  static TEXTLITE_INLINE int8x16_t load_in_order(const void* from) {
    int8x16_t bytes;
    asm volatile("ldr %q0, %1" : "=w"(bytes) : "m"(*static_cast<const int8x16_t*>(from)));
    return bytes;
  }
  static TEXTLITE_INLINE Float load_floats_in_order(const float* from) {
    return vreinterpretq_f32_s8(load_in_order(from));
  }
  static constexpr bool kMultipliesByLane = true;
  /// a[kLane] * b + c
  template <int kLane>
  static TEXTLITE_INLINE Float multiply_add_lane(Float a, Float b, Float c) {
    asm volatile("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(c) : "w"(b), "w"(a), "i"(kLane));
    return c;
  }
  static TEXTLITE_INLINE Float load_float16(const uint16_t* from) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
  }
#else
  // ARMv7 promises no fused multiply-add and no float16. It divides and takes roots only lane by lane, and
  // its vectors take subnormal numbers for zero.
  static TEXTLITE_INLINE Float multiply_add(Float a, Float b, Float c) { return vmlaq_f32(c, a, b); }
  static TEXTLITE_INLINE Float sqrt(Float x) {
    return Float{__builtin_sqrtf(x[0]), __builtin_sqrtf(x[1]), __builtin_sqrtf(x[2]), __builtin_sqrtf(x[3])};
  }
  static TEXTLITE_INLINE Int round(Float x) { return VectorMath<Neon>::round_small(x); }
  static TEXTLITE_INLINE float sum(Float x) {
    const float32x2_t pairs = vpadd_f32(vget_low_f32(x), vget_high_f32(x));
    return vget_lane_f32(vpadd_f32(pairs, pairs), 0);
  }
  static TEXTLITE_INLINE float largest(Float x) {
    const float32x2_t pairs = vpmax_f32(vget_low_f32(x), vget_high_f32(x));
    return vget_lane_f32(vpmax_f32(pairs, pairs), 0);
  }
  static TEXTLITE_INLINE Float load_float16(const uint16_t* from) {
    return VectorMath<Neon>::widen_float16(vreinterpretq_s32_u32(vmovl_u16(vld1_u16(from))));
  }
#endif

  static TEXTLITE_INLINE Float load_partial(const float* from, int count, Float fill) {
    __builtin_memcpy(&fill, from, count * sizeof(float));
    return fill;
  }
  static TEXTLITE_INLINE void store_partial(float* to, Float x, int count) {
    __builtin_memcpy(to, &x, count * sizeof(float));
  }

  /// Four bytes, repeated.
  static TEXTLITE_INLINE int8x16_t load_group(const void* from) {
    int32_t group = 0;
    __builtin_memcpy(&group, from, sizeof group);
    return vreinterpretq_s8_s32(vdupq_n_s32(group));
  }
  static TEXTLITE_INLINE Int load_wide(const int8_t* from) {
    return vmovl_s16(vget_low_s16(vmovl_s8(vget_low_s8(load_group(from)))));
  }
  static TEXTLITE_INLINE Int load_wide(const uint8_t* from) {
    const uint8x8_t bytes = vreinterpret_u8_s8(vget_low_s8(load_group(from)));
    return vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(vmovl_u8(bytes))));
  }
  static TEXTLITE_INLINE Int load_wide(const int16_t* from) { return vmovl_s16(vld1_s16(from)); }
  static TEXTLITE_INLINE Int load_wide_pairs(const uint8_t* from) {
    return vreinterpretq_s32_u32(vmovl_u16(vreinterpret_u16_u8(vld1_u8(from))));
  }

  static TEXTLITE_INLINE Int add_products(Int sums, const int8_t* bytes, const int16_t* shorts) {
    const int16x8_t left = vmovl_s8(vld1_s8(bytes));
    const int16x8_t right = vld1q_s16(shorts);
    sums = vmlal_s16(sums, vget_low_s16(left), vget_low_s16(right));
    return vmlal_s16(sums, vget_high_s16(left), vget_high_s16(right));
  }

  /// The values are in T's range.
  template <typename T>
  static TEXTLITE_INLINE void store_narrow(T* to, Int x) {
    const int16x4_t halves = vmovn_s32(x);
    if constexpr (sizeof(T) == 1) {
      const int8x8_t bytes = vmovn_s16(vcombine_s16(halves, halves));
      __builtin_memcpy(to, &bytes, 4);
    } else {
      vst1_s16(to, halves);
    }
  }
};

}  // namespace textlite::kernels

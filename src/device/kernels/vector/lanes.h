#pragma once

#include <cstddef>
#include <cstdint>

// The code in this folder is written once, over a class `V` that each instruction set supplies: the
// compiler's vector types Float, Int, Bytes and so on, and the few operations that they lack.
//
// Everything here is a template on V, and calls no inline function of the standard library. Otherwise the
// linker could keep a copy compiled for one instruction set and run it on a processor without that set.

#define TEXTLITE_INLINE __attribute__((always_inline)) inline
#define TEXTLITE_UNROLL _Pragma("GCC unroll 32")

namespace textlite::kernels {

template <typename V>
struct Lanes {
  using Float = typename V::Float;
  using Int = typename V::Int;
  static constexpr int kCount = sizeof(Float) / sizeof(float);
  static constexpr float kInfinity = __builtin_inff();

  template <typename Vector = Float>
  static TEXTLITE_INLINE Vector load(const void* from) {
    Vector vector;
    __builtin_memcpy(&vector, from, sizeof vector);
    return vector;
  }
  template <typename Vector>
  static TEXTLITE_INLINE void store(void* to, Vector vector) {
    __builtin_memcpy(to, &vector, sizeof vector);
  }
  /// Subtracting zero is exact even for -0, so the compiler leaves only the broadcast.
  static TEXTLITE_INLINE Float splat(float value) { return value - Float{}; }
  static TEXTLITE_INLINE Float to_float(Int vector) { return __builtin_convertvector(vector, Float); }
  static TEXTLITE_INLINE Float abs(Float x) {
    return reinterpret_cast<Float>(reinterpret_cast<Int>(x) & 0x7FFFFFFF);
  }

  /// These take the first `count` lanes, or all if there are fewer.
  static TEXTLITE_INLINE Float load_some(const float* from, size_t count, float fill = 0) {
    return count >= kCount ? load(from) : V::load_partial(from, static_cast<int>(count), splat(fill));
  }
  static TEXTLITE_INLINE void store_some(float* to, Float vector, size_t count) {
    count >= kCount ? store(to, vector) : V::store_partial(to, vector, static_cast<int>(count));
  }

  /// Calls `body(start, lanes)` for each vector of a row; `lanes` is a constant in all but the last call.
  template <typename Body>
  static TEXTLITE_INLINE void for_each(size_t count, Body body) {
    size_t start = 0;
    for (; start + kCount <= count; start += kCount) body(start, kCount);
    if (start < count) body(start, count - start);
  }

  /// Folds `next(start, lanes)` over a row, in four chains so that no step waits for the one before.
  template <typename Next, typename Combine>
  static TEXTLITE_INLINE Float fold(size_t count, float identity, Next next, Combine combine) {
    Float chains[4] = {splat(identity), splat(identity), splat(identity), splat(identity)};
    size_t start = 0;
    for (; start + 4 * kCount <= count; start += 4 * kCount) {
      TEXTLITE_UNROLL
      for (int i = 0; i < 4; ++i) chains[i] = combine(chains[i], next(start + i * kCount, kCount));
    }
    for (; start < count; start += kCount) chains[0] = combine(chains[0], next(start, count - start));
    return combine(combine(chains[0], chains[1]), combine(chains[2], chains[3]));
  }
};

}  // namespace textlite::kernels

#pragma once

#include "kernels/tiles.h"
#include "kernels/vector/math.h"

namespace textlite::kernels {

/// The end of every tile, while its sums are still in registers.
template <typename V>
struct TileWriter {
  using L = Lanes<V>;
  using Float = typename V::Float;

  /// Called as a tile starts, so that these lines have arrived when it ends. It pays where outputs outgrow
  /// the cache, as a convolution's do.
  template <int kRows, int kVectors>
  static TEXTLITE_INLINE void prefetch(const TileOutput& output) {
    for (int row = 0; row < kRows; ++row) {
      TEXTLITE_UNROLL
      for (size_t column = 0; column < size_t{kVectors} * L::kCount; column += kCacheLine / sizeof(float)) {
        __builtin_prefetch(output.out + row * output.stride + column, 1);
        if (output.addend) __builtin_prefetch(output.addend + row * output.addend_stride + column);
      }
    }
  }

  template <int kRows, int kVectors>
  static TEXTLITE_INLINE void write(const TileOutput& output, const Float (&sums)[kRows][kVectors]) {
    if (output.columns < kVectors * L::kCount) {
      Float spilled[kRows * kVectors];
      TEXTLITE_UNROLL
      for (int i = 0; i < kRows * kVectors; ++i) spilled[i] = sums[i / kVectors][i % kVectors];
      write_narrow(output, spilled, kVectors);
    } else if (output.addend) {
      write_whole<true>(output, sums);
    } else {
      write_whole<false>(output, sums);
    }
    if (output.gelu) apply_gelu(output);
  }

 private:
  template <bool kAddend, int kRows, int kVectors>
  static TEXTLITE_INLINE void write_whole(const TileOutput output, const Float (&sums)[kRows][kVectors]) {
    Float bias[kVectors];
    TEXTLITE_UNROLL
    for (int vector = 0; vector < kVectors; ++vector) {
      bias[vector] = output.bias ? L::load(output.bias + vector * L::kCount) : Float{};
    }
    TEXTLITE_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      const int row = i / kVectors;
      const int column = i % kVectors * L::kCount;
      Float value = sums[row][i % kVectors] + bias[i % kVectors];
      if constexpr (kAddend) value += L::load(output.addend + row * output.addend_stride + column);
      L::store(output.out + row * output.stride + column, value);
    }
  }

  __attribute__((noinline)) static void write_narrow(const TileOutput& output, const Float* sums,
                                                     int vectors) {
    for (int row = 0; row < output.rows; ++row) {
      L::for_each(
          output.columns, [&](size_t column, size_t lanes) __attribute__((always_inline)) {
            Float value = sums[row * vectors + column / L::kCount];
            value += output.bias ? L::load(output.bias + column) : Float{};
            if (output.addend)
              value += L::load_some(output.addend + row * output.addend_stride + column, lanes);
            L::store_some(output.out + row * output.stride + column, value, lanes);
          });
    }
  }

  __attribute__((noinline)) static void apply_gelu(const TileOutput& place) {
    const TileOutput output = place;
    const auto gelu = VectorMath<V>::gelu_function();
    for (int row = 0; row < output.rows; ++row) {
      float* values = output.out + row * output.stride;
      L::for_each(
          output.columns, [&](size_t column, size_t lanes) __attribute__((always_inline)) {
            L::store_some(values + column, gelu(L::load_some(values + column, lanes)), lanes);
          });
    }
  }
};

}  // namespace textlite::kernels

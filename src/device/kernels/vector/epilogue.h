#pragma once

#include "device/kernels/gemm_microkernels.h"
#include "device/kernels/vector/math.h"

namespace textlite::kernels {

/// The GEMM epilogue: scale, bias, residual and activation, while a tile's sums are still in registers.
template <typename V>
struct VectorEpilogue {
  using L = Lanes<V>;
  using Float = typename V::Float;

  /// Called as a tile starts, so that these lines have arrived when it ends. It pays where outputs outgrow
  /// the cache, as a convolution's do.
  template <int kRows, int kVectors>
  static TEXTLITE_INLINE void prefetch(const TileEpilogue& output) {
    for (int row = 0; row < kRows; ++row) {
      TEXTLITE_UNROLL
      for (size_t column = 0; column < size_t{kVectors} * L::kCount; column += kCacheLine / sizeof(float)) {
        __builtin_prefetch(output.out + row * output.stride + column, 1);
        if (output.addend) __builtin_prefetch(output.addend + row * output.addend_stride + column);
      }
    }
  }

  /// Each row of `sums` is first multiplied by `scale_of(row)`.
  template <int kRows, int kVectors, typename ScaleOf>
  static TEXTLITE_INLINE void write(const TileEpilogue& output, const Float (&sums)[kRows][kVectors],
                                    ScaleOf scale_of) {
    const bool is_whole = output.columns == kVectors * L::kCount;
    if (is_whole && output.activation == TileActivation::None) {
      return output.addend ? write_whole<true>(output, sums, scale_of)
                           : write_whole<false>(output, sums, scale_of);
    }
    // The stack is in the first-level cache, where the output seldom is.
    Float values[kRows * kVectors];
    write_whole<false>(
        {.out = reinterpret_cast<float*>(values), .stride = kVectors * L::kCount, .bias = output.bias}, sums,
        scale_of);
    if (is_whole && output.activation == TileActivation::Relu) return write_relu<kVectors>(output, values);
    if (is_whole && !output.addend) return write_gelu<kVectors>(output, values);
    write_any(output, values, kVectors);
  }

 private:
  template <bool kAddend, int kRows, int kVectors, typename ScaleOf>
  static TEXTLITE_INLINE void write_whole(const TileEpilogue output, const Float (&sums)[kRows][kVectors],
                                          ScaleOf scale_of) {
    Float bias[kVectors];
    TEXTLITE_UNROLL
    for (int vector = 0; vector < kVectors; ++vector) {
      bias[vector] = output.bias ? L::load(output.bias + vector * L::kCount) : Float{};
    }
    TEXTLITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const Float scale = L::splat(scale_of(row));
      TEXTLITE_UNROLL
      for (int vector = 0; vector < kVectors; ++vector) {
        const int column = vector * L::kCount;
        Float value = V::multiply_add(sums[row][vector], scale, bias[vector]);
        if constexpr (kAddend) value += L::load(output.addend + row * output.addend_stride + column);
        L::store(output.out + row * output.stride + column, value);
      }
    }
  }

  template <int kVectors>
  __attribute__((noinline)) static void write_gelu(const TileEpilogue& output, const Float* values) {
    const auto gelu = VectorMath<V>::gelu_function();
    const size_t stride = output.stride;
    float* out = output.out;
    for (int rows = output.rows; rows > 0; --rows, out += stride) {
      typename VectorMath<V>::template Several<kVectors> row;
      TEXTLITE_UNROLL
      for (Float& value : row.at) value = *values++;
      row = gelu(row);
      TEXTLITE_UNROLL
      for (int vector = 0; vector < kVectors; ++vector) L::store(out + vector * L::kCount, row.at[vector]);
    }
  }

  template <int kVectors>
  __attribute__((noinline)) static void write_relu(const TileEpilogue& given, const Float* values) {
    const TileEpilogue output = given;  // a copy, which the stores cannot change
    for (int row = 0; row < output.rows; ++row) {
      TEXTLITE_UNROLL
      for (int column = 0; column < kVectors * L::kCount; column += L::kCount) {
        Float value = *values++;
        if (output.addend) value += L::load(output.addend + row * output.addend_stride + column);
        L::store(output.out + row * output.stride + column, V::max(Float{}, value));
      }
    }
  }

  __attribute__((noinline)) static void write_any(const TileEpilogue& output, const Float* values,
                                                  int vectors) {
    const auto gelu = VectorMath<V>::gelu_function();
    for (int row = 0; row < output.rows; ++row) {
      L::for_each(
          output.columns, [&](size_t column, size_t lanes) __attribute__((always_inline)) {
            Float value = values[row * vectors + column / L::kCount];
            if (output.addend)
              value += L::load_some(output.addend + row * output.addend_stride + column, lanes);
            if (output.activation == TileActivation::Gelu) value = gelu(value);
            if (output.activation == TileActivation::Relu) value = V::max(Float{}, value);
            L::store_some(output.out + row * output.stride + column, value, lanes);
          });
    }
  }
};

}  // namespace textlite::kernels

#pragma once

#include "kernels/tiles.h"
#include "kernels/vector/math.h"

namespace textlite::kernels {

/// The end of every tile, while its sums are still in registers.
template <typename V>
struct TileWriter {
  using L = Lanes<V>;
  using Float = typename V::Float;

  /// `sum_at(row, vector)` gives the tile's real-valued sums.
  template <int kRows, int kVectors, typename SumAt>
  static TEXTLITE_INLINE void write(const TileOutput& output, SumAt sum_at) {
    if (output.columns < kVectors * L::kCount) {
      Float spilled[kRows][kVectors];
      TEXTLITE_UNROLL
      for (int i = 0; i < kRows * kVectors; ++i) {
        spilled[i / kVectors][i % kVectors] = sum_at(i / kVectors, i % kVectors);
      }
      write_narrow(output, &spilled[0][0], kVectors);
    } else if (output.addend) {
      write_whole<kRows, kVectors, true>(output, sum_at);
    } else {
      write_whole<kRows, kVectors, false>(output, sum_at);
    }
    if (output.gelu) apply_gelu(output);
  }

 private:
  template <int kRows, int kVectors, bool kAddend, typename SumAt>
  static TEXTLITE_INLINE void write_whole(const TileOutput output, SumAt sum_at) {
    TEXTLITE_UNROLL
    for (int vector = 0; vector < kVectors; ++vector) {
      const int column = vector * L::kCount;
      const Float bias = output.bias ? L::load(output.bias + column) : Float{};
      TEXTLITE_UNROLL
      for (int row = 0; row < kRows; ++row) {
        Float value = sum_at(row, vector) + bias;
        if constexpr (kAddend) value += L::load(output.addend + row * output.addend_stride + column);
        L::store(output.out + row * output.stride + column, value);
      }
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

  __attribute__((noinline)) static void apply_gelu(const TileOutput& output) {
    for (int row = 0; row < output.rows; ++row) {
      float* values = output.out + row * output.stride;
      L::for_each(
          output.columns, [&](size_t column, size_t lanes) __attribute__((always_inline)) {
            L::store_some(values + column, VectorMath<V>::gelu(L::load_some(values + column, lanes)), lanes);
          });
    }
  }
};

}  // namespace textlite::kernels

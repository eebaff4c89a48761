#pragma once

#include "device/kernels/vector/epilogue.h"
#include "device/kernels/vector/transpose.h"

namespace textlite::kernels {

/// FloatGemmKernels of up to kMaxRows rows and kMaxVectors vectors.
template <typename V, int kMaxVectors, int kMaxRows = kMaxTileRows>
class VectorFloatGemm {
 public:
  static constexpr FloatGemmKernels table() {
    return {kMaxRows,
            kMaxVectors * L::kCount,
            run<kMaxRows, kMaxVectors>,
            VectorTranspose<V>::matrix,
            exponentiate_rows,
            copy_rows};
  }

  /// For instruction sets that widen float16 in one instruction, which then hides between the products.
  static constexpr FloatGemmKernels table_with_widening() {
    FloatGemmKernels tiles = table();
    tiles.run_widening = multiply_widening;
    return tiles;
  }

 private:
  using L = Lanes<V>;
  using Float = typename V::Float;

  /// Picks the smallest tile that holds the output.
  template <int kRows, int kVectors>
  static TEXTLITE_INLINE void run(const FloatTile& tile) {
    if constexpr (kVectors > 1) {
      if (tile.output.columns <= (kVectors - 1) * L::kCount) return run<kRows, kVectors - 1>(tile);
    }
    run_rows<kRows, kVectors>(tile);
  }

  template <int kRows, int kVectors>
  static TEXTLITE_INLINE void run_rows(const FloatTile& tile) {
    if constexpr (kRows > 1) {
      if (tile.output.rows < kRows) return run_rows<kRows - 1, kVectors>(tile);
    }
    multiply<kRows, kVectors>(tile);
  }

  /// One load serves a row for several steps. Each vector of `right` is loaded a turn early, since an
  /// in-order core would wait for it.
  template <int kLane, int kRows, int kVectors>
  static TEXTLITE_INLINE void add_lanes(const Float (&rows)[kRows], const float*& right, size_t stride,
                                        Float& next, Float (&sums)[kRows][kVectors]) {
    constexpr bool kIsLast = kLane + 1 == L::kCount;
    const float* const step = right;
    right += stride;
    TEXTLITE_UNROLL
    for (int vector = 0; vector < kVectors; ++vector) {
      const Float weights = next;
      if (vector + 1 < kVectors || !kIsLast)
        next = V::load_floats_in_order(vector + 1 < kVectors ? step + (vector + 1) * L::kCount : right);
      TEXTLITE_UNROLL
      for (int row = 0; row < kRows; ++row)
        sums[row][vector] = V::template multiply_add_lane<kLane>(rows[row], weights, sums[row][vector]);
    }
    if constexpr (!kIsLast) add_lanes<kLane + 1>(rows, right, stride, next, sums);
  }

  template <int kRows, int kVectors>
  __attribute__((noinline)) static void multiply(const FloatTile& tile) {
    multiply<kRows, kVectors>(tile, [](const float* right) { return L::load(right); });
  }

  static void multiply_widening(const FloatTile& tile, const uint16_t* halves, float* widened) {
    multiply<kMaxRows, kMaxVectors>(tile, [&](const float* /*right*/) {
      const Float weights = V::load_float16(halves);
      L::store(widened, weights);
      halves += L::kCount;
      widened += L::kCount;
      return weights;
    });
  }

  /// Each step adds one column of `left` times one row of `right` to all of the sums.
  template <int kRows, int kVectors, typename LoadRight>
  static TEXTLITE_INLINE void multiply(const FloatTile& tile, LoadRight load_right) {
    // Copies, which a store in `load_right` cannot change.
    const float* const first_row = tile.left;
    const size_t left_stride = tile.left_stride;
    const ptrdiff_t depth = tile.depth;
    if (tile.prefetch.step != 0) VectorEpilogue<V>::template prefetch<kRows, kVectors>(tile.output);
    Float sums[kRows][kVectors];
    TEXTLITE_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = Float{};
    const float* right = tile.right;
    const char* upcoming = tile.prefetch.from;
    ptrdiff_t k = 0;
    if constexpr (requires { V::kMultipliesByLane; }) {
      for (; k + L::kCount <= depth; k += L::kCount, upcoming += L::kCount * tile.prefetch.step) {
        __builtin_prefetch(upcoming, 0, 2);
        Float next = V::load_floats_in_order(right);
        Float rows[kRows];
        TEXTLITE_UNROLL
        for (int row = 0; row < kRows; ++row)
          rows[row] = V::load_floats_in_order(first_row + row * left_stride + k);
        add_lanes<0>(rows, right, tile.right_stride, next, sums);
      }
    }
    for (; k < depth; ++k, right += tile.right_stride, upcoming += tile.prefetch.step) {
      __builtin_prefetch(upcoming, 0, 2);
      Float weights[kVectors];
      TEXTLITE_UNROLL
      for (int vector = 0; vector < kVectors; ++vector)
        weights[vector] = load_right(right + vector * L::kCount);
      TEXTLITE_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const float* const left = first_row + row * left_stride + k;
        TEXTLITE_UNROLL
        for (int vector = 0; vector < kVectors; ++vector) {
          sums[row][vector] = V::multiply_add(L::splat(*left), weights[vector], sums[row][vector]);
        }
      }
    }
    const float* const scales = tile.row_scales ? tile.row_scales : &tile.scale;
    const size_t scale_stride = tile.row_scales ? 1 : 0;
    VectorEpilogue<V>::write(tile.output, sums, [=](int row) { return scales[row * scale_stride]; });
  }

  template <int kRows>
  static TEXTLITE_INLINE void exponentiate(float* scores, size_t width, const float* maxima, float* sums) {
    Float totals[kRows];
    TEXTLITE_UNROLL
    for (Float& total : totals) total = Float{};
    for (const float* end = scores + width; scores != end; scores += L::kCount) {
      typename VectorMath<V>::template Several<kRows> powers;
      TEXTLITE_UNROLL
      for (int row = 0; row < kRows; ++row) powers.at[row] = L::load(scores + row * width) - maxima[row];
      powers = VectorMath<V>::exp_of_negative(powers);
      TEXTLITE_UNROLL
      for (int row = 0; row < kRows; ++row) {
        L::store(scores + row * width, powers.at[row]);
        totals[row] += powers.at[row];
      }
    }
    TEXTLITE_UNROLL
    for (int row = 0; row < kRows; ++row) sums[row] = V::sum(totals[row]);
  }

  /// Each pass covers all the rows, so that no row waits for its own maximum.
  static void exponentiate_rows(float* scores, int rows, size_t width, float* maxima, float* sums) {
    for (int row = 0; row < rows; ++row) {
      const float* const values = scores + row * width;
      const auto next = [=](size_t i, size_t /*lanes*/) { return L::load(values + i); };
      maxima[row] =
          V::largest(L::fold(width, -__FLT_MAX__, next, [](Float best, Float x) { return V::max(x, best); }));
    }
    int row = 0;
    for (; row + kMaxVectors <= rows; row += kMaxVectors) {
      exponentiate<kMaxVectors>(scores + row * width, width, maxima + row, sums + row);
    }
    for (; row < rows; ++row) exponentiate<1>(scores + row * width, width, maxima + row, sums + row);
  }

  static void copy_rows(const float* from, ptrdiff_t from_stride, int rows, int columns, float* to,
                        size_t to_stride) {
    for (int row = 0; row < rows; ++row, from += from_stride, to += to_stride) {
      L::for_each(
          columns, [=](size_t i, size_t lanes) __attribute__((always_inline)) {
            L::store_some(to + i, L::load_some(from + i, lanes), lanes);
          });
    }
  }
};

}  // namespace textlite::kernels

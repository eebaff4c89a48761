#pragma once

#include <utility>

#include "kernels/vector/tile_output.h"

namespace textlite::kernels {

/// FloatTiles of up to kMaxTileRows rows and kMaxVectors vectors.
template <typename V, int kMaxVectors>
class VectorFloatTiles {
 public:
  static constexpr FloatTiles table() {
    return {kMaxTileRows, kMaxVectors * L::kCount, run<kMaxTileRows, kMaxVectors>, transpose, softmax_rows};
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

  /// Each step adds one column of `left` times one row of `right` to all of the sums.
  template <int kRows, int kVectors>
  __attribute__((noinline)) static void multiply(const FloatTile& tile) {
    if (tile.prefetch.step != 0) TileWriter<V>::template prefetch<kRows, kVectors>(tile.output);
    Float sums[kRows][kVectors];
    TEXTLITE_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = Float{};
    const float* right = tile.right;
    const char* upcoming = tile.prefetch.from;
    for (ptrdiff_t k = 0; k < tile.depth; ++k, right += tile.right_stride, upcoming += tile.prefetch.step) {
      __builtin_prefetch(upcoming, 0, 2);
      Float weights[kVectors];
      TEXTLITE_UNROLL
      for (int vector = 0; vector < kVectors; ++vector) weights[vector] = L::load(right + vector * L::kCount);
      TEXTLITE_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const Float left = L::splat(tile.left[row * tile.left_stride + k]);
        TEXTLITE_UNROLL
        for (int vector = 0; vector < kVectors; ++vector) {
          sums[row][vector] = V::multiply_add(left, weights[vector], sums[row][vector]);
        }
      }
    }
    TEXTLITE_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] *= tile.scale;
    TileWriter<V>::write(tile.output, sums);
  }

  /// Each pass covers all the rows, so that no row waits for its own maximum or sum.
  static void softmax_rows(float* scores, int rows, size_t width) {
    float by_row[kMaxSoftmaxRows];
    for (int row = 0; row < rows; ++row) {
      const float* const values = scores + row * width;
      Float largest = L::load(values);
      for (size_t i = L::kCount; i < width; i += L::kCount) largest = V::max(L::load(values + i), largest);
      by_row[row] = V::largest(largest);
    }
    for (int row = 0; row < rows; ++row) {
      float* const values = scores + row * width;
      const Float largest = L::splat(by_row[row]);
      Float total{};
      for (size_t i = 0; i < width; i += L::kCount) {
        const Float powers = VectorMath<V>::exp_of_negative(L::load(values + i) - largest);
        L::store(values + i, powers);
        total += powers;
      }
      by_row[row] = 1 / V::sum(total);
    }
    for (int row = 0; row < rows; ++row) {
      float* const values = scores + row * width;
      const Float inverse = L::splat(by_row[row]);
      for (size_t i = 0; i < width; i += L::kCount) L::store(values + i, L::load(values + i) * inverse);
    }
  }

  /// a0 b0 a1 b1 ..., starting from lane kFirst.
  template <int kFirst, int... kLane>
  static TEXTLITE_INLINE Float interleave(Float a, Float b, std::integer_sequence<int, kLane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (kFirst + kLane / 2 + kLane % 2 * L::kCount)...);
  }

  /// Interleaving the first half of the rows with the second, log2(lanes) times over, transposes a square.
  static TEXTLITE_INLINE void transpose_square(Float (&rows)[L::kCount]) {
    constexpr int kHalf = L::kCount / 2;
    constexpr std::make_integer_sequence<int, L::kCount> kEveryLane;
    TEXTLITE_UNROLL
    for (int round = 0; round < __builtin_ctz(L::kCount); ++round) {
      Float mixed[L::kCount];
      TEXTLITE_UNROLL
      for (int i = 0; i < kHalf; ++i) {
        mixed[2 * i] = interleave<0>(rows[i], rows[i + kHalf], kEveryLane);
        mixed[2 * i + 1] = interleave<kHalf>(rows[i], rows[i + kHalf], kEveryLane);
      }
      TEXTLITE_UNROLL
      for (int i = 0; i < L::kCount; ++i) rows[i] = mixed[i];
    }
  }

  static void transpose(const void* from, size_t from_stride, int rows, int columns, void* to,
                        size_t to_stride) {
    for (int row = 0; row < rows; row += L::kCount) {
      for (int column = 0; column < columns; column += L::kCount) {
        const char* in = static_cast<const char*>(from) + row * from_stride + column * sizeof(float);
        char* out = static_cast<char*>(to) + column * to_stride + row * sizeof(float);
        Float square[L::kCount];
        TEXTLITE_UNROLL
        for (int i = 0; i < L::kCount; ++i) {
          square[i] = row + i < rows ? L::load_some(reinterpret_cast<const float*>(in + i * from_stride),
                                                    columns - column)
                                     : Float{};
        }
        transpose_square(square);
        TEXTLITE_UNROLL
        for (int i = 0; i < L::kCount; ++i) {
          if (column + i < columns) {
            L::store_some(reinterpret_cast<float*>(out + i * to_stride), square[i], rows - row);
          }
        }
      }
    }
  }
};

}  // namespace textlite::kernels

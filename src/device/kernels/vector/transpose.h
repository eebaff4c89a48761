#pragma once

#include <utility>

#include "device/kernels/vector/lanes.h"

namespace textlite::kernels {

template <typename V>
class VectorTranspose {
  using L = Lanes<V>;
  using Float = typename V::Float;

 public:
  /// Interleaving the first half of the rows with the second, log2(lanes) times over, transposes a square.
  static TEXTLITE_INLINE void square(Float (&rows)[L::kCount]) {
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

  /// `FloatGemmKernels::transpose`.
  static void matrix(const void* from, ptrdiff_t from_stride, int rows, int columns, void* to,
                     size_t to_stride) {
    for (int row = 0; row < rows; row += L::kCount) {
      for (int column = 0; column < columns; column += L::kCount) {
        const char* in = static_cast<const char*>(from) + row * from_stride + column * sizeof(float);
        char* out = static_cast<char*>(to) + column * to_stride + row * sizeof(float);
        if (rows - row >= L::kCount && columns - column >= L::kCount) {
          transpose_part(in, from_stride, L::kCount, L::kCount, out, to_stride);
        } else {
          transpose_part(in, from_stride, rows - row, columns - column, out, to_stride);
        }
      }
    }
  }

 private:
  /// a0 b0 a1 b1 ..., starting from lane kFirst.
  template <int kFirst, int... kLane>
  static TEXTLITE_INLINE Float interleave(Float a, Float b, std::integer_sequence<int, kLane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (kFirst + kLane / 2 + kLane % 2 * L::kCount)...);
  }

  /// Where `rows` and `columns` are constants, the checks vanish.
  static TEXTLITE_INLINE void transpose_part(const char* in, ptrdiff_t in_stride, int rows, int columns,
                                             char* out, size_t out_stride) {
    Float vectors[L::kCount];
    TEXTLITE_UNROLL
    for (int i = 0; i < L::kCount; ++i, in += in_stride) {
      vectors[i] = i < rows ? L::load_some(reinterpret_cast<const float*>(in), columns) : Float{};
    }
    square(vectors);
    TEXTLITE_UNROLL
    for (int i = 0; i < L::kCount; ++i, out += out_stride) {
      if (i < columns) L::store_some(reinterpret_cast<float*>(out), vectors[i], rows);
    }
  }
};

}  // namespace textlite::kernels

// 64-bit Arm with the int8 matrix multiplication extension.
#if defined(__aarch64__)

#include "device/kernels/isa/neon.h"
#include "device/kernels/kernel_table.h"
#include "device/kernels/vector/int8_tile.h"

namespace textlite::kernels {
namespace {

using I8mmNeon = Neon<struct I8mmExtension>;

/// SMMLA multiplies two rows by two columns, eight deep. A register holds that 2 x 2 square, row by row.
struct SmmlaProduct {
  static constexpr int kRows = 6;
  static constexpr int kVectors = 4;
  static constexpr int kDepthGroup = 8;
  static constexpr int kStepsAtOnce = 2;
  static constexpr RowFormat kRowFormat = RowFormat::Signed8;

  template <int kSomeRows>
  struct Sums {
    static constexpr int kRowPairs = (kSomeRows + 1) / 2;
    static constexpr int kColumnPairs = 2 * kVectors;
    int32x4_t squares[kRowPairs][kColumnPairs];

    TEXTLITE_INLINE Sums() {
      TEXTLITE_UNROLL
      for (int i = 0; i < kRowPairs * kColumnPairs; ++i)
        squares[i / kColumnPairs][i % kColumnPairs] = int32x4_t{};
    }

    TEXTLITE_INLINE void add_step(const char* left, size_t stride, const int8_t* weights) {
      int8x16_t rows[kRowPairs][kStepsAtOnce];
      TEXTLITE_UNROLL
      for (int row = 0; row < 2 * kRowPairs; ++row)
        rows[row / 2][row % 2] = I8mmNeon::load_in_order(left + (row < kSomeRows ? row : 0) * stride);
      int8x16_t next = I8mmNeon::load_in_order(weights);
      TEXTLITE_UNROLL
      for (auto& [first, second] : rows) {  // from one row in each to one step of both
        const int8x16_t upper = first;
        asm volatile("zip1 %0.2d, %1.2d, %2.2d" : "=w"(first) : "w"(upper), "w"(second));
        asm volatile("zip2 %0.2d, %1.2d, %0.2d" : "+w"(second) : "w"(upper));
      }
      TEXTLITE_UNROLL
      for (int i = 0; i < kStepsAtOnce * kColumnPairs; ++i) {
        const int8x16_t two_columns = next;
        if (i + 1 < kStepsAtOnce * kColumnPairs)
          next = I8mmNeon::load_in_order(weights + (i + 1) * sizeof next);
        TEXTLITE_UNROLL
        for (int pair = 0; pair < kRowPairs; ++pair) {
          int32x4_t square = squares[pair][i % kColumnPairs];
          asm volatile("smmla %0.4s, %1.16b, %2.16b"
                       : "+w"(square)
                       : "w"(rows[pair][i / kColumnPairs]), "w"(two_columns));
          squares[pair][i % kColumnPairs] = square;
        }
      }
    }

    TEXTLITE_INLINE int32x4_t at(int row, int vector) const {
      const int32x4_t first = squares[row / 2][2 * vector];
      const int32x4_t second = squares[row / 2][2 * vector + 1];
      return row % 2 == 0 ? vcombine_s32(vget_low_s32(first), vget_low_s32(second))
                          : vcombine_s32(vget_high_s32(first), vget_high_s32(second));
    }
  };
};

}  // namespace

KernelTable neon_i8mm_kernels() {
  KernelTable table = neon_kernels();
  table.name = "neon-i8mm";
  table.int8_gemm = VectorInt8Gemm<I8mmNeon, SmmlaProduct>::table();
  return table;
}

}  // namespace textlite::kernels

#endif

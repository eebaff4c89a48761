// 64-bit Arm with the dot product extension.
#if defined(__aarch64__)

#include "device/kernels/isa/neon.h"
#include "device/kernels/kernel_table.h"
#include "device/kernels/vector/int8_tile.h"

namespace textlite::kernels {
namespace {

using DotNeon = Neon<struct DotExtension>;

/// SDOT adds four products of signed bytes to each lane. It takes a row's four bytes from any lane of a
/// vector, so one load serves four steps.
struct SdotProduct {
  static constexpr int kRows = 6;
  static constexpr int kVectors = 4;
  static constexpr int kDepthGroup = 4;
  static constexpr int kStepsAtOnce = 4;
  static constexpr RowFormat kRowFormat = RowFormat::Signed8;

  template <int kSomeRows>
  struct Sums : DotSums<DotNeon, SdotProduct, kSomeRows> {
    TEXTLITE_INLINE void add_step(const char* left, size_t stride, const int8_t* weights) {
      int8x16_t next = DotNeon::load_in_order(weights);
      int8x16_t rows[kSomeRows];
      TEXTLITE_UNROLL
      for (int row = 0; row < kSomeRows; ++row) rows[row] = DotNeon::load_in_order(left + row * stride);
      add_lane<0>(rows, weights, next);
      add_lane<1>(rows, weights, next);
      add_lane<2>(rows, weights, next);
      add_lane<3>(rows, weights, next);
    }

    /// Each vector of weights is loaded a turn early, since an in-order core would wait for it.
    template <int kLane>
    TEXTLITE_INLINE void add_lane(const int8x16_t (&rows)[kSomeRows], const int8_t* weights,
                                  int8x16_t& next) {
      TEXTLITE_UNROLL
      for (int vector = 0; vector < kVectors; ++vector) {
        const int8x16_t columns = next;
        const int following = kLane * kVectors + vector + 1;
        if (following < kStepsAtOnce * kVectors)
          next = DotNeon::load_in_order(weights + following * sizeof next);
        TEXTLITE_UNROLL
        for (int row = 0; row < kSomeRows; ++row) {
          int32x4_t sum = this->sums[row][vector];
          asm volatile("sdot %0.4s, %1.16b, %2.4b[%3]"
                       : "+w"(sum)
                       : "w"(columns), "w"(rows[row]), "i"(kLane));
          this->sums[row][vector] = sum;
        }
      }
    }
  };
};

}  // namespace

KernelTable neon_dot_kernels() {
  KernelTable table = neon_kernels();
  table.name = "neon-dot";
  table.int8_gemm = VectorInt8Gemm<DotNeon, SdotProduct>::table();
  return table;
}

}  // namespace textlite::kernels

#endif

// Every 64-bit Arm processor, and 32-bit ones with NEON.
#if defined(__ARM_NEON)

#include "device/kernels/isa/neon.h"

#include "device/kernels/kernel_table.h"
#include "device/kernels/vector/elementwise.h"
#include "device/kernels/vector/float_tile.h"
#include "device/kernels/vector/int8_tile.h"
#include "device/kernels/vector/ngram_kernels.h"
#include "device/kernels/vector/row_products.h"

namespace textlite::kernels {
namespace {

using PlainNeon = Neon<struct NoExtension>;

// A tile's sums take 24 of 32 vector registers, or 10 of 16.
constexpr int kTileRows = sizeof(void*) == 8 ? 6 : 5;
constexpr int kTileVectors = sizeof(void*) == 8 ? 4 : 2;

/// With no dot product: multiply bytes into 16 bits, then add neighbouring pairs to the sums.
#ifdef __aarch64__
struct PairwiseProductByLane {
  static constexpr int kRows = 5;
  static constexpr int kVectors = 4;
  static constexpr int kDepthGroup = 2;
  static constexpr int kStepsAtOnce = 8;
  static constexpr RowFormat kRowFormat = RowFormat::Signed8;

  template <int kSomeRows>
  struct Sums : DotSums<PlainNeon, PairwiseProductByLane, kSomeRows> {
    TEXTLITE_INLINE void add_step(const char* left, size_t stride, const int8_t* weights) {
      int8x16_t rows[kSomeRows];
      TEXTLITE_UNROLL
      for (int row = 0; row < kSomeRows; ++row) rows[row] = PlainNeon::load_in_order(left + row * stride);
      add_lanes<0>(rows, weights);
    }

    /// All four products start before the first is needed, since an in-order core would wait for it.
    template <int kLane>
    TEXTLITE_INLINE void add_lanes(const int8x16_t (&rows)[kSomeRows], const int8_t* weights) {
      const int8x16_t low = PlainNeon::load_in_order(weights);
      const int8x16_t high = PlainNeon::load_in_order(weights + sizeof low);
      int8x16_t pair = spread<kLane>(rows[0]);
      TEXTLITE_UNROLL
      for (int row = 0; row < kSomeRows; ++row) {
        int16x8_t products[kVectors];
        TEXTLITE_UNROLL
        for (int half = 0; half < 2; ++half) {
          const int8x16_t columns = half == 0 ? low : high;
          asm volatile("smull %0.8h, %1.8b, %2.8b" : "=w"(products[2 * half]) : "w"(pair), "w"(columns));
          asm volatile("smull2 %0.8h, %1.16b, %2.16b"
                       : "=w"(products[2 * half + 1])
                       : "w"(pair), "w"(columns));
        }
        if (row + 1 < kSomeRows) pair = spread<kLane>(rows[row + 1]);
        TEXTLITE_UNROLL
        for (int vector = 0; vector < kVectors; ++vector) {
          int32x4_t sum = this->sums[row][vector];
          asm volatile("sadalp %0.4s, %1.8h" : "+w"(sum) : "w"(products[vector]));
          this->sums[row][vector] = sum;
        }
      }
      if constexpr (kLane + 1 < kStepsAtOnce) add_lanes<kLane + 1>(rows, weights + 2 * sizeof low);
    }
  };

  template <int kLane>
  static TEXTLITE_INLINE int8x16_t spread(int8x16_t row) {
    int8x16_t pair;
    asm volatile("dup %0.8h, %1.h[%2]" : "=w"(pair) : "w"(row), "i"(kLane));
    return pair;
  }
};
using ByteProduct = PairwiseProductByLane;
#else
struct PairwiseProduct {
  static constexpr int kRows = kTileRows;
  static constexpr int kVectors = kTileVectors;
  static constexpr int kDepthGroup = 2;
  static constexpr RowFormat kRowFormat = RowFormat::Signed8;
  template <int kSomeRows>
  using Sums = DotSums<PlainNeon, PairwiseProduct, kSomeRows>;

  static TEXTLITE_INLINE int8x8_t load_left(const char* from) {
    return vreinterpret_s8_s16(vdup_n_s16(Lanes<PlainNeon>::load<int16_t>(from)));
  }
  static TEXTLITE_INLINE int8x8_t load_weights(const int8_t* from) { return vld1_s8(from); }
  static TEXTLITE_INLINE int32x4_t dot(int32x4_t sums, int8x8_t left, int8x8_t weights) {
    return vpadalq_s16(sums, vmull_s8(left, weights));
  }
};
using ByteProduct = PairwiseProduct;
#endif

}  // namespace

KernelTable neon_kernels() {
  return {.name = "neon",
          .elementwise = VectorElementwise<PlainNeon>::table(),
          .float_gemm = VectorFloatGemm<PlainNeon, kTileVectors, kTileRows>::table(),
          .int8_gemm = VectorInt8Gemm<PlainNeon, ByteProduct>::table(),
          .learning = VectorLearning<PlainNeon>::table(),
          .embedding_bag = VectorEmbeddingBag<PlainNeon>::run,
          .row_products = vector_row_products<PlainNeon>};
}

}  // namespace textlite::kernels

#endif

// Every 64-bit Arm processor.
#if defined(__aarch64__)

#include "device/kernels/isa/neon.h"

#include "device/kernels/kernel_table.h"
#include "device/kernels/vector/elementwise.h"
#include "device/kernels/vector/float_tile.h"
#include "device/kernels/vector/int8_tile.h"
#include "device/kernels/vector/ngram_kernels.h"

namespace textlite::kernels {
namespace {

using PlainNeon = Neon<struct NoExtension>;

/// With no dot product: multiply bytes into 16 bits, then add neighbouring pairs to the sums.
struct PairwiseProduct {
  static constexpr int kRows = 6;
  static constexpr int kVectors = 4;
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

}  // namespace

KernelTable neon_kernels() {
  return {.name = "neon",
          .elementwise = VectorElementwise<PlainNeon>::table(),
          .float_gemm = VectorFloatGemm<PlainNeon, 4>::table(),
          .int8_gemm = VectorInt8Gemm<PlainNeon, PairwiseProduct>::table(),
          .learning = VectorLearning<PlainNeon>::table(),
          .embedding_bag = VectorEmbeddingBag<PlainNeon>::run};
}

}  // namespace textlite::kernels

#endif

// 64-bit Arm with the dot product extension.
#if defined(__aarch64__)

#include "device/kernels/isa/neon.h"
#include "device/kernels/kernel_table.h"
#include "device/kernels/vector/int8_tile.h"

namespace textlite::kernels {
namespace {

using DotNeon = Neon<struct DotExtension>;

/// SDOT adds four products of signed bytes to each lane.
struct SdotProduct {
  static constexpr int kRows = 6;
  static constexpr int kVectors = 4;
  static constexpr int kDepthGroup = 4;
  static constexpr RowFormat kRowFormat = RowFormat::Signed8;
  template <int kSomeRows>
  using Sums = DotSums<DotNeon, SdotProduct, kSomeRows>;

  static TEXTLITE_INLINE int8x16_t load_left(const char* from) { return DotNeon::load_group(from); }
  static TEXTLITE_INLINE int8x16_t load_weights(const int8_t* from) { return vld1q_s8(from); }
  static TEXTLITE_INLINE int32x4_t dot(int32x4_t sums, int8x16_t left, int8x16_t weights) {
    return vdotq_s32(sums, left, weights);
  }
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

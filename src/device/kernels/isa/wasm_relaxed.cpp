// WebAssembly with relaxed SIMD: fused multiply-adds, and a dot product of bytes.
#if defined(__wasm_relaxed_simd__)

#include "device/kernels/isa/wasm.h"
#include "device/kernels/vector/clamped_product.h"

namespace textlite::kernels {
namespace {

using Relaxed = Wasm<true>;

/// It is the same on all processors only if `left` has 7 bits.
struct RelaxedDot {
  static constexpr int kRows = 5;
  static constexpr int kVectors = 2;

  static TEXTLITE_INLINE v128_t dot(v128_t sums, v128_t left, v128_t weights) {
    return wasm_i32x4_relaxed_dot_i8x16_i7x16_add(weights, left, sums);
  }
};

}  // namespace

KernelTable wasm_relaxed_kernels() {
  return Relaxed::table<ClampedProduct<Relaxed, RelaxedDot>>("wasm-relaxed");
}

}  // namespace textlite::kernels

#endif

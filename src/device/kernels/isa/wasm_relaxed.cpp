// WebAssembly with relaxed SIMD.
#if defined(__wasm_relaxed_simd__)

#include "device/kernels/isa/wasm.h"

namespace textlite::kernels {
namespace {

using Simd = Wasm<true>;

/// The only dot product is of 16-bit pairs.
struct PairProduct {
  static constexpr int kRows = 5;
  static constexpr int kVectors = 2;
  static constexpr int kDepthGroup = 2;
  static constexpr RowFormat kRowFormat = RowFormat::Signed16;
  template <int kSomeRows>
  using Sums = DotSums<Simd, PairProduct, kSomeRows>;

  static TEXTLITE_INLINE v128_t load_left(const char* from) { return wasm_v128_load32_splat(from); }
  static TEXTLITE_INLINE v128_t load_weights(const int8_t* from) { return wasm_i16x8_load8x8(from); }
  static TEXTLITE_INLINE v128_t dot(v128_t sums, v128_t left, v128_t weights) {
    return sums + wasm_i32x4_dot_i16x8(left, weights);
  }
};

}  // namespace

KernelTable wasm_relaxed_kernels() { return Simd::table<PairProduct>("wasm-relaxed"); }

}  // namespace textlite::kernels

#endif

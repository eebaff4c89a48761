#include "device/kernels/avx512/simd.h"
#include "device/kernels/instruction_sets.h"
#include "device/kernels/vector/float_tile.h"
#include "device/kernels/vector/int8_tile.h"
#include "device/kernels/vector/rows.h"

namespace textlite::kernels {
namespace {

/// VNNI adds four products of unsigned and signed bytes to each lane.
struct VnniProduct {
  using Int = Avx512::Int;
  static constexpr int kRows = 6;
  static constexpr int kVectors = 4;
  static constexpr int kDepthGroup = 4;
  static constexpr RowFormat kRowFormat = RowFormat::Unsigned8;
  template <int kSomeRows>
  using Sums = DotSums<Avx512, VnniProduct, kSomeRows>;

  static TEXTLITE_INLINE Int load_left(const char* from) {
    return Lanes<Avx512>::load<int32_t>(from) + Int{};
  }
  static TEXTLITE_INLINE Int load_weights(const int8_t* from) { return Lanes<Avx512>::load<Int>(from); }
  static TEXTLITE_INLINE Int dot(Int sums, Int left, Int weights) {
    // With the intrinsic, GCC 12 copies every sum to another register on every step.
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(left), "v"(weights));
    return sums;
  }
};

}  // namespace

constinit const ElementwiseKernels kAvx512Elementwise = VectorRows<Avx512>::table();
constinit const FloatTiles kAvx512FloatTiles = VectorFloatTiles<Avx512, 4>::table();
constinit const Int8Tiles kAvx512Int8Tiles = VectorInt8Tiles<Avx512, VnniProduct>::table();

}  // namespace textlite::kernels

#include "device/kernels/vector/row_sum.h"

#include "device/kernels/neon/simd.h"

namespace textlite::kernels {
namespace {

struct NeonWidening : Neon<struct ForRowSums> {
  static TEXTLITE_INLINE Int widen_bytes(const uint8_t* from) {
    const uint8x8_t bytes = vcreate_u8(Lanes<NeonWidening>::load<uint32_t>(from));
    return reinterpret_cast<Int>(vmovl_u16(vget_low_u16(vmovl_u8(bytes))));
  }
  static TEXTLITE_INLINE Int widen_halves(const uint8_t* from) {
    return reinterpret_cast<Int>(vmovl_u16(vreinterpret_u16_u8(vld1_u8(from))));
  }
};

}  // namespace

void neon_row_sum(const RowSum& job) { VectorRowSum<NeonWidening>::run(job); }

}  // namespace textlite::kernels

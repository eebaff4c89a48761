#include "device/runtime/operators/fixed_point_sum.h"

#include <algorithm>
#include <cmath>

#include "device/kernels/fixed_point_sum.h"
#include "device/runtime/operators/loops.h"

namespace textlite::operators {
namespace {

/// `count` values from `values`, or, for a step of 0, the first of them that many times.
const uint8_t* byte_row(const uint8_t* values, int64_t step, int64_t count, uint8_t* buffer) {
  if (step != 0) return values;
  std::fill_n(buffer, count, *values);
  return buffer;
}

void run_fixed_point_sum(const kernels::FixedPointSum& sum, Call& call) {
  const Shape& shape = call.output_shape(0);
  const Loops loops(shape, {&shape, &call.input(0).shape, &call.input(1).shape});
  const Offsets& steps = loops.steps();
  const auto* left = call.in<uint8_t>(0);
  const auto* right = call.in<uint8_t>(1);
  auto* out = call.out<uint8_t>();
  const auto sum_row = kernels::fixed_point_sum_kernel();
  loops.for_each_run(call.threads(), kChunk, [&](const Offsets& at, int64_t count) {
    uint8_t buffers[2][kChunk];
    sum_row(sum, byte_row(left + at[1], steps[1], count, buffers[0]),
            byte_row(right + at[2], steps[2], count, buffers[1]), out + at[0], count);
  });
}

}  // namespace

KernelPtr make_fixed_point_sum(OpCode code, const Storage& left, const Storage& right, const Storage& out,
                               Bounds bounds) {
  if ((code != OpCode::Add && code != OpCode::Sub) || !is_quantized(left.type()) ||
      bits_of(left.type()) != 8 || out.type() != left.type()) {
    return nullptr;
  }
  const float left_ratio = left.affine().scale / out.affine().scale;
  const float right_ratio = right.affine().scale / out.affine().scale;
  if (!(std::min(left_ratio, right_ratio) >= 0x1p-10F && std::max(left_ratio, right_ratio) < 256))
    return nullptr;

  kernels::FixedPointSum sum{.sign_flip = out.type() == DType::Int8 ? 0x80 : 0};
  const auto zero_of = [&](const Storage& storage) { return storage.affine().zero_point + sum.sign_flip; };
  // The larger factor has 21 bits.
  sum.shift = 20 - std::ilogb(std::max(left_ratio, right_ratio));
  sum.left_factor = static_cast<int32_t>(std::rint(std::ldexp(left_ratio, sum.shift)));
  sum.right_factor = static_cast<int32_t>(
      std::rint(std::ldexp(code == OpCode::Add ? right_ratio : -right_ratio, sum.shift)));
  sum.bias = (1 << (sum.shift - 1)) - sum.left_factor * zero_of(left) - sum.right_factor * zero_of(right);
  sum.zero_point = zero_of(out);
  const auto in_steps = [&](float bound) {
    return static_cast<int32_t>(
        std::clamp<float>(std::round(bound / out.affine().scale), -sum.zero_point, 255 - sum.zero_point));
  };
  sum.low = in_steps(bounds.low);
  sum.high = in_steps(bounds.high);
  return make_kernel([sum](Call& call) { run_fixed_point_sum(sum, call); });
}

}  // namespace textlite::operators

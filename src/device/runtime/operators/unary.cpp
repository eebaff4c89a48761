#include <algorithm>
#include <cmath>
#include <numeric>

#include "device/base/error.h"
#include "device/runtime/operators/factory.h"
#include "device/runtime/operators/loops.h"
#include "device/runtime/operators/number_format.h"

namespace textlite::operators {
namespace {

/// Its `apply` functions throw, even for an empty row, if the operator has no form for the type.
struct UnarySetup {
  OpCode code;
  float alpha;
  bool approximate;
  NumberFormat input;
  NumberFormat output;

  void apply(const float* in, float* out, size_t count) const {
    using kernels::Unary;
    static constexpr std::pair<OpCode, Unary> kVectorized[] = {
        {OpCode::Abs, Unary::Abs},   {OpCode::Neg, Unary::Neg},          {OpCode::Square, Unary::Square},
        {OpCode::Sqrt, Unary::Sqrt}, {OpCode::Rsqrt, Unary::Rsqrt},      {OpCode::Exp, Unary::Exp},
        {OpCode::Tanh, Unary::Tanh}, {OpCode::Logistic, Unary::Logistic}};
    const kernels::ElementwiseKernels& simd = kernels::elementwise();
    for (const auto& [listed, op] : kVectorized) {
      if (listed == code) return simd.unary(op, in, out, count);
    }
    const auto each = [&](auto function) -> void { std::transform(in, in + count, out, function); };
    switch (code) {
      case OpCode::Gelu:
        return simd.unary(approximate ? Unary::GeluTanh : Unary::Gelu, in, out, count);
      case OpCode::Relu:
        return simd.clamp(in, 0, INFINITY, out, count);
      case OpCode::Relu6:
        return simd.clamp(in, 0, 6, out, count);
      case OpCode::ReluN1To1:
        return simd.clamp(in, -1, 1, out, count);
      case OpCode::LeakyRelu:
        return each([slope = alpha](float x) { return x >= 0 ? x : x * slope; });
      case OpCode::HardSwish:
        return each([](float x) { return x * std::clamp(x + 3, 0.0F, 6.0F) / 6; });
      case OpCode::Log:
        return each([](float x) { return std::log(x); });
      case OpCode::Sin:
        return each([](float x) { return std::sin(x); });
      case OpCode::Cos:
        return each([](float x) { return std::cos(x); });
      case OpCode::Floor:
        return each([](float x) { return std::floor(x); });
      case OpCode::Ceil:
        return each([](float x) { return std::ceil(x); });
      case OpCode::Round:
        return each([](float x) { return std::rint(x); });
      case OpCode::Sign:
        return each([](float x) { return static_cast<float>((x > 0) - (x < 0)); });
      default:
        fail(ErrorCode::Unsupported, "{} operands are not supported", name_of(input.type));
    }
  }

  void apply(const int64_t* in, int64_t* out, size_t count) const {
    const auto each = [&](auto function) -> void { std::transform(in, in + count, out, function); };
    switch (code) {
      case OpCode::Abs:
        return each([](int64_t x) { return x < 0 ? wrapping_sub(0, x) : x; });
      case OpCode::Neg:
        return each([](int64_t x) { return wrapping_sub(0, x); });
      case OpCode::Square:
        return each([](int64_t x) { return wrapping_mul(x, x); });
      case OpCode::Sign:
        return each([](int64_t x) { return (x > 0) - (x < 0); });
      case OpCode::LogicalNot:
        return each([](int64_t x) { return x == 0; });
      default:
        fail(ErrorCode::Unsupported, "{} operands are not supported", name_of(input.type));
    }
  }

  template <typename T>
  void run_chunk(const void* in, void* out, int64_t first, size_t count) const {
    alignas(64) T buffer[kChunk];
    T* result = output.destination(out, first, buffer);
    apply(input.load(in, first, count, buffer), result, count);
    output.store(result, out, first, count);
  }
};

template <typename T>
Kernel computing_kernel(const UnarySetup& setup) {
  T probe{};
  setup.apply(&probe, &probe, 0);
  return mapping_kernel(kChunk, [setup](auto... run) { setup.run_chunk<T>(run...); });
}

/// An 8-bit input has only 256 values, so their results are worked out at load.
Kernel table_kernel(const UnarySetup& setup) {
  std::array<uint8_t, 256> every_byte{};
  std::iota(every_byte.begin(), every_byte.end(), uint8_t{0});
  std::array<uint8_t, 256> table{};
  setup.run_chunk<float>(every_byte.data(), table.data(), 0, table.size());
  return mapping_kernel(kMaxElements, [table](const void* in, void* out, int64_t first, size_t count) {
    const std::span bytes(static_cast<const uint8_t*>(in) + first, count);
    std::ranges::transform(bytes, static_cast<uint8_t*>(out) + first,
                           [results = table.data()](uint8_t byte) { return results[byte]; });
  });
}

}  // namespace

Kernel make_unary(const Graph& graph, const Operator& op) {
  const Tensor& in = input_of(graph, op, 0);
  const Tensor& out = output_of(graph, op);
  require_same_type(in, out);
  const UnarySetup setup{op.code, op.options.alpha, op.options.approximate, NumberFormat(in),
                         NumberFormat(out)};
  if (is_integer(in.type)) return computing_kernel<int64_t>(setup);
  return bits_of(in.type) == 8 ? table_kernel(setup) : computing_kernel<float>(setup);
}

}  // namespace textlite::operators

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
    const auto simd = [&](Unary op) { kernels::elementwise().unary(op, in, out, count); };
    const auto clamp = [&](float low, float high) {
      kernels::elementwise().clamp(in, low, high, out, count);
    };
    const auto each = [&](auto function) -> void { std::transform(in, in + count, out, function); };
    switch (code) {
      case OpCode::Abs:
        return simd(Unary::Abs);
      case OpCode::Neg:
        return simd(Unary::Neg);
      case OpCode::Square:
        return simd(Unary::Square);
      case OpCode::Sqrt:
        return simd(Unary::Sqrt);
      case OpCode::Rsqrt:
        return simd(Unary::Rsqrt);
      case OpCode::Exp:
        return simd(Unary::Exp);
      case OpCode::Tanh:
        return simd(Unary::Tanh);
      case OpCode::Logistic:
        return simd(Unary::Logistic);
      case OpCode::Gelu:
        return simd(approximate ? Unary::GeluTanh : Unary::Gelu);
      case OpCode::Relu:
        return clamp(0, INFINITY);
      case OpCode::Relu6:
        return clamp(0, 6);
      case OpCode::ReluN1To1:
        return clamp(-1, 1);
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
KernelPtr computing_kernel(const UnarySetup& setup) {
  T probe{};
  setup.apply(&probe, &probe, 0);
  return kernel_from([setup](Call& call) {
    const void* in = call.input(0).data;
    void* out = call.output_data(0);
    Loops(call.output_shape(0).count())
        .for_each_run(call.threads(), kChunk,
                      [&](const Offsets& at, int64_t count) { setup.run_chunk<T>(in, out, at[0], count); });
  });
}

/// An 8-bit input has only 256 values, so their results are worked out at load.
KernelPtr table_kernel(const UnarySetup& setup) {
  std::array<uint8_t, 256> every_byte{};
  std::iota(every_byte.begin(), every_byte.end(), uint8_t{0});
  std::array<uint8_t, 256> table{};
  setup.run_chunk<float>(every_byte.data(), table.data(), 0, table.size());
  return kernel_from([table](Call& call) {
    const auto* in = call.in<uint8_t>(0);
    auto* out = call.out<uint8_t>();
    const auto look_up = [&](const Offsets& at, int64_t count) {
      std::transform(in + at[0], in + at[0] + count, out + at[0],
                     [results = table.data()](uint8_t byte) { return results[byte]; });
    };
    Loops(call.output_shape(0).count()).for_each_run(call.threads(), kMaxElements, look_up);
  });
}

}  // namespace

KernelPtr make_unary(const Graph& graph, const Operator& op) {
  const Tensor& in = input_of(graph, op, 0);
  const Tensor& out = output_of(graph, op);
  require_same_type(in, out);
  const UnarySetup setup{op.code, op.options.alpha, op.options.approximate, NumberFormat(in),
                         NumberFormat(out)};
  if (is_integer(in.type)) return computing_kernel<int64_t>(setup);
  return bits_of(in.type) == 8 ? table_kernel(setup) : computing_kernel<float>(setup);
}

}  // namespace textlite::operators

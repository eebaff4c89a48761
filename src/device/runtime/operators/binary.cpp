// Elementwise operators with two or more operands, which broadcast.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "device/base/error.h"
#include "device/runtime/operators/factory.h"
#include "device/runtime/operators/loops.h"
#include "device/runtime/operators/number_format.h"

namespace textlite::operators {
namespace {

template <typename T>
struct RowPair {
  kernels::Broadcast broadcast;
  const T* left;
  const T* right;
  T* out;
  size_t count;

  template <typename Function>
  void each(Function function) const {
    const size_t left_step = broadcast == kernels::Broadcast::Left ? 0 : 1;
    const size_t right_step = broadcast == kernels::Broadcast::Right ? 0 : 1;
    for (size_t index = 0, end = count; index < end; ++index) {
      out[index] = static_cast<T>(function(left[index * left_step], right[index * right_step]));
    }
  }
};

template <typename T>
void compare_rows(OpCode code, const RowPair<T> rows) {
  switch (code) {
    case OpCode::Equal:
      return rows.each([](T a, T b) { return a == b; });
    case OpCode::NotEqual:
      return rows.each([](T a, T b) { return a != b; });
    case OpCode::Less:
      return rows.each([](T a, T b) { return a < b; });
    case OpCode::LessEqual:
      return rows.each([](T a, T b) { return a <= b; });
    case OpCode::Greater:
      return rows.each([](T a, T b) { return a > b; });
    case OpCode::GreaterEqual:
      return rows.each([](T a, T b) { return a >= b; });
    default:
      fail(ErrorCode::Unsupported, "{} operands are not supported",
           std::is_integral_v<T> ? "integer" : "real");
  }
}

/// Gives a remainder the divisor's sign.
template <typename T>
T floored_remainder(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

/// Norms square, and GELU's tanh form cubes, with POW.
float real_power(float base, float exponent) {
  if (exponent == 2) return base * base;
  if (exponent == 3) return base * base * base;
  return std::pow(base, exponent);
}

int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0) fail(ErrorCode::BadInput, "an integer has the negative exponent {}", exponent);
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2, base = wrapping_mul(base, base)) {
    if (exponent % 2 == 1) result = wrapping_mul(result, base);
  }
  return result;
}

int64_t integer_quotient(int64_t dividend, int64_t divisor) {
  if (divisor == 0) fail(ErrorCode::BadInput, "an integer is divided by 0");
  return divisor == -1 ? wrapping_sub(0, dividend) : dividend / divisor;
}

int64_t integer_remainder(int64_t dividend, int64_t divisor) {
  return wrapping_sub(dividend, wrapping_mul(integer_quotient(dividend, divisor), divisor));
}

int64_t floored_quotient(int64_t dividend, int64_t divisor) {
  const int64_t remainder = integer_remainder(dividend, divisor);
  return integer_quotient(dividend, divisor) - (floored_remainder(remainder, divisor) != remainder ? 1 : 0);
}

struct BinarySetup {
  OpCode code;
  NumberFormat left;
  NumberFormat right;
  NumberFormat out;
  ClampRange bounds;
};

void clamp_row(float* values, ClampRange bounds, size_t count) {
  kernels::elementwise().clamp(values, bounds.low, bounds.high, values, count);
}

void clamp_row(int64_t* values, ClampRange bounds, size_t count) {
  const int64_t low = truncate_to_integer(bounds.low);
  const int64_t high = truncate_to_integer(bounds.high);
  for (int64_t& value : std::span(values, count)) value = std::clamp(value, low, high);
}

kernels::Broadcast broadcast_of(const Offsets& steps) {
  if (steps[1] == steps[2]) return kernels::Broadcast::None;
  return steps[1] == 0 ? kernels::Broadcast::Left : kernels::Broadcast::Right;
}

template <typename T>
void finish_run(const BinarySetup& setup, kernels::Broadcast broadcast, const T* left, const T* right,
                void* out, int64_t first, int64_t count) {
  alignas(64) T buffer[kChunk];
  T* result = setup.out.destination(out, first, buffer);
  combine(setup.code, broadcast, left, right, result, count);
  if (setup.bounds.clamps()) clamp_row(result, setup.bounds, count);
  setup.out.store(result, out, first, count);
}

/// Rows as short as a pixel's three colours would take a call each, so their right operand is laid out many
/// times over.
template <typename T>
void run_with_short_rows(const BinarySetup& setup, Frame& frame, int64_t period) {
  T one_period[kChunk];
  const T* right = setup.right.load(frame.input(1).data, 0, period, one_period);
  T pattern[kChunk];
  fill_elements(pattern, right, kChunk / period, period * sizeof(T));
  const void* const left = frame.input(0).data;
  void* const out = frame.output_data(0);
  const Loops loops(frame.output_shape(0).count());
  loops.for_each_run(frame.threads(), kChunk - 2 * period, [&](const Offsets& at, int64_t count) {
    alignas(64) T buffer[kChunk];
    finish_run(setup, kernels::Broadcast::None, setup.left.load(left, at[0], count, buffer),
               pattern + at[0] % period, out, at[0], count);
  });
}

bool repeats_short_right_row(const Loops& loops) {
  constexpr int64_t kShortRow = 32;
  if (loops.rank() != 2) return false;
  const int64_t row = loops.axis(1).size;
  return row <= kShortRow && loops.axis(0).strides == Offsets{row, row, 0} &&
         loops.steps() == Offsets{1, 1, 1};
}

template <typename T>
void run_binary(const BinarySetup& setup, Frame& frame) {
  const TensorView& left = frame.input(0);
  const TensorView& right = frame.input(1);
  const Shape& shape = frame.output_shape(0);
  const Loops loops(shape, {&shape, &left.shape, &right.shape});
  if (loops.empty()) return;
  if (repeats_short_right_row(loops)) return run_with_short_rows<T>(setup, frame, loops.axis(1).size);
  void* const out = frame.output_data(0);
  const Offsets& steps = loops.steps();
  loops.for_each_run(frame.threads(), kChunk, [&](const Offsets& at, int64_t count) {
    alignas(64) T buffers[2][kChunk];
    const T* left_row = setup.left.load(left.data, at[1], steps[1] == 0 ? 1 : count, buffers[0]);
    const T* right_row = setup.right.load(right.data, at[2], steps[2] == 0 ? 1 : count, buffers[1]);
    finish_run(setup, broadcast_of(steps), left_row, right_row, out, at[0], count);
  });
}

/// `count` values from `values`, or, for a step of 0, the first of them that many times.
const uint8_t* byte_row(const uint8_t* values, int64_t step, int64_t count, uint8_t* buffer) {
  if (step != 0) return values;
  std::fill_n(buffer, count, *values);
  return buffer;
}

void run_quantized_add(const kernels::QuantizedAdd& sum, Frame& frame) {
  const Shape& shape = frame.output_shape(0);
  const Loops loops(shape, {&shape, &frame.input(0).shape, &frame.input(1).shape});
  const Offsets& steps = loops.steps();
  const auto* left = frame.in<uint8_t>(0);
  const auto* right = frame.in<uint8_t>(1);
  auto* out = frame.out<uint8_t>();
  const auto sum_row = kernels::elementwise().quantized_add;
  loops.for_each_run(frame.threads(), kChunk, [&](const Offsets& at, int64_t count) {
    uint8_t buffers[2][kChunk];
    sum_row(sum, byte_row(left + at[1], steps[1], count, buffers[0]),
            byte_row(right + at[2], steps[2], count, buffers[1]), out + at[0], count);
  });
}

/// An 8-bit ADD or SUB that rounds exactly as XNNPACK does. A residual network is full of these, and there
/// one tie that falls the other way changes the answer by several steps. Null for any other operator or type,
/// and for scales that XNNPACK refuses.
Kernel quantized_add_kernel(const BinarySetup& setup) {
  const auto& [code, left, right, out, bounds] = setup;
  if ((code != OpCode::Add && code != OpCode::Sub) || !is_quantized(left.type) || bits_of(left.type) != 8 ||
      out.type != left.type) {
    return nullptr;
  }
  const float left_ratio = left.affine.scale / out.affine.scale;
  const float right_ratio = right.affine.scale / out.affine.scale;
  if (!(std::min(left_ratio, right_ratio) >= 0x1p-10F && std::max(left_ratio, right_ratio) < 256))
    return nullptr;

  kernels::QuantizedAdd sum{.sign_flip = out.type == DType::Int8 ? 0x80 : 0};
  const auto zero_of = [&](const NumberFormat& storage) { return storage.affine.zero_point + sum.sign_flip; };
  // The larger factor has 21 bits.
  sum.shift = 20 - std::ilogb(std::max(left_ratio, right_ratio));
  sum.left_factor = static_cast<int32_t>(std::rint(std::ldexp(left_ratio, sum.shift)));
  sum.right_factor = static_cast<int32_t>(
      std::rint(std::ldexp(code == OpCode::Add ? right_ratio : -right_ratio, sum.shift)));
  sum.bias = (1 << (sum.shift - 1)) - sum.left_factor * zero_of(left) - sum.right_factor * zero_of(right);
  sum.zero_point = zero_of(out);
  const auto in_steps = [&](float bound) {
    return static_cast<int32_t>(
        std::clamp<float>(std::round(bound / setup.out.affine.scale), -sum.zero_point, 255 - sum.zero_point));
  };
  sum.low = in_steps(bounds.low);
  sum.high = in_steps(bounds.high);
  return [sum](Frame& frame) { run_quantized_add(sum, frame); };
}

template <typename T>
Kernel binary_kernel(const BinarySetup& setup) {
  T probe{};
  combine(setup.code, kernels::Broadcast::None, &probe, &probe, &probe, 0);
  return [setup](Frame& frame) { run_binary<T>(setup, frame); };
}

Kernel binary_kernel(const Graph& graph, const Operator& op) {
  const Tensor& left = input_of(graph, op, 0);
  const Tensor& right = input_of(graph, op, 1);
  require_same_type(left, right);
  const BinarySetup setup{op.code, NumberFormat(left), NumberFormat(right),
                          NumberFormat(output_of(graph, op)), clamp_range_of(op.options.activation)};
  if (Kernel sum = quantized_add_kernel(setup)) return sum;
  return is_real(left.type) ? binary_kernel<float>(setup) : binary_kernel<int64_t>(setup);
}

template <typename T>
void run_add_n(Frame& frame) {
  const NumberFormat storage(frame.input(0).type);
  void* const out = frame.output_data(0);
  Loops(frame.output_shape(0).count()).for_each_run(kChunk, [&](const Offsets& at, int64_t count) {
    T total[kChunk] = {};
    T buffer[kChunk];
    for (int index = 0; index < std::ssize(frame.node().inputs); ++index) {
      const T* row = storage.load(frame.input(index).data, at[0], count, buffer);
      combine(OpCode::Add, kernels::Broadcast::None, total, row, total, count);
    }
    storage.store(total, out, at[0], count);
  });
}

void run_select(Frame& frame, int64_t element_size) {
  const Shape& shape = frame.output_shape(0);
  // SELECT's condition may be a vector that picks whole rows, where broadcasting would pick columns.
  Shape condition_shape = frame.input(0).shape;
  while (frame.node().code == OpCode::Select && condition_shape.rank() < shape.rank())
    condition_shape.push_back(1);
  const Loops loops(shape, {&shape, &condition_shape, &frame.input(1).shape, &frame.input(2).shape});
  const auto* condition = frame.in<uint8_t>(0);
  const auto* if_true = frame.in<std::byte>(1);
  const auto* if_false = frame.in<std::byte>(2);
  auto* out = frame.out<std::byte>();
  loops.for_each_run(frame.threads(), kMaxElements, [&](const Offsets& run_start, int64_t count) {
    with_element_size(element_size, [=, at = run_start, steps = loops.steps()](auto size) {
      for (int64_t index = 0; index < count; ++index) {
        const std::byte* chosen = condition[at[1] + index * steps[1]] != 0
                                      ? if_true + (at[2] + index * steps[2]) * size
                                      : if_false + (at[3] + index * steps[3]) * size;
        std::memcpy(out + (at[0] + index) * size, chosen, size);
      }
    });
  });
}

}  // namespace

void combine(OpCode code, kernels::Broadcast broadcast, const float* left, const float* right, float* out,
             size_t count) {
  using kernels::Binary;
  static constexpr std::pair<OpCode, Binary> kVectorized[] = {
      {OpCode::Add, Binary::Add},
      {OpCode::Mul, Binary::Mul},
      {OpCode::Sub, Binary::Sub},
      {OpCode::Div, Binary::Div},
      {OpCode::Maximum, Binary::Maximum},
      {OpCode::Minimum, Binary::Minimum},
      {OpCode::SquaredDifference, Binary::SquaredDifference}};
  for (const auto& [listed, op] : kVectorized) {
    if (listed == code) return kernels::elementwise().binary(op, broadcast, left, right, out, count);
  }
  const RowPair<float> rows{broadcast, left, right, out, count};
  switch (code) {
    case OpCode::Pow:
      return rows.each(real_power);
    case OpCode::Prelu:
      return rows.each([](float x, float slope) { return x >= 0 ? x : x * slope; });
    case OpCode::FloorDiv:
      return rows.each([](float a, float b) { return std::floor(double{a} / b); });
    case OpCode::FloorMod:
      return rows.each([](float a, float b) { return floored_remainder(std::fmod(a, b), b); });
    default:
      return compare_rows(code, rows);
  }
}

void combine(OpCode code, kernels::Broadcast broadcast, const int64_t* left, const int64_t* right,
             int64_t* out, size_t count) {
  using T = int64_t;
  const RowPair<T> rows{broadcast, left, right, out, count};
  switch (code) {
    case OpCode::Add:
      return rows.each([](T a, T b) { return wrapping_add(a, b); });
    case OpCode::Sub:
      return rows.each([](T a, T b) { return wrapping_sub(a, b); });
    case OpCode::Mul:
      return rows.each([](T a, T b) { return wrapping_mul(a, b); });
    case OpCode::Maximum:
      return rows.each([](T a, T b) { return std::max(a, b); });
    case OpCode::Minimum:
      return rows.each([](T a, T b) { return std::min(a, b); });
    case OpCode::LogicalAnd:
      return rows.each([](T a, T b) { return a != 0 && b != 0; });
    case OpCode::LogicalOr:
      return rows.each([](T a, T b) { return a != 0 || b != 0; });
    case OpCode::SquaredDifference:
      return rows.each([](T a, T b) { return integer_power(wrapping_sub(a, b), 2); });
    case OpCode::Pow:
      return rows.each(integer_power);
    case OpCode::Div:
      return rows.each(integer_quotient);
    case OpCode::FloorDiv:
      return rows.each(floored_quotient);
    case OpCode::FloorMod:
      return rows.each([](T a, T b) { return floored_remainder(integer_remainder(a, b), b); });
    default:
      return compare_rows(code, rows);
  }
}

Kernel make_binary(const Graph& graph, const Operator& op) {
  const Tensor& left = input_of(graph, op, 0);
  const Tensor& out = output_of(graph, op);
  if (!is_quantized(left.type) || !is_quantized(out.type)) require_same_type(left, out);
  return binary_kernel(graph, op);
}

Kernel make_comparison(const Graph& graph, const Operator& op) {
  require_type(output_of(graph, op), {DType::Bool});
  return binary_kernel(graph, op);
}

Kernel make_add_n(const Graph& graph, const Operator& op) {
  const Tensor& out = output_of(graph, op);
  require_type(out, {DType::Float32, DType::Int32, DType::Int64});
  for (const TensorId input : op.inputs) require_same_type(graph.tensors[input], out);
  return is_real(out.type) ? run_add_n<float> : run_add_n<int64_t>;
}

Kernel make_select(const Graph& graph, const Operator& op) {
  require_type(input_of(graph, op, 0), {DType::Bool});
  require_same_type(input_of(graph, op, 1), input_of(graph, op, 2));
  const size_t size = copied_element_size(graph, op, input_of(graph, op, 1));
  return [size](Frame& frame) { run_select(frame, size); };
}

}  // namespace textlite::operators

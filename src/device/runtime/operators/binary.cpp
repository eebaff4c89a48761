#include <algorithm>
#include <cmath>
#include <cstring>

#include "device/runtime/operators/arithmetic.h"
#include "device/runtime/operators/factory.h"
#include "device/runtime/operators/loops.h"
#include "device/runtime/operators/number_format.h"

namespace textlite::operators {
namespace {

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
void run_with_short_rows(const BinarySetup& setup, Call& call, int64_t period) {
  T one_period[kChunk];
  const T* right = setup.right.load(call.input(1).data, 0, period, one_period);
  T pattern[kChunk];
  fill_elements(pattern, right, kChunk / period, period * sizeof(T));
  const void* const left = call.input(0).data;
  void* const out = call.output_data(0);
  const Loops loops(call.output_shape(0).count());
  loops.for_each_run(call.threads(), kChunk - 2 * period, [&](const Offsets& at, int64_t count) {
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
void run_binary(const BinarySetup& setup, Call& call) {
  const TensorView& left = call.input(0);
  const TensorView& right = call.input(1);
  const Shape& shape = call.output_shape(0);
  const Loops loops(shape, {&shape, &left.shape, &right.shape});
  if (loops.empty()) return;
  if (repeats_short_right_row(loops)) return run_with_short_rows<T>(setup, call, loops.axis(1).size);
  void* const out = call.output_data(0);
  const Offsets& steps = loops.steps();
  loops.for_each_run(call.threads(), kChunk, [&](const Offsets& at, int64_t count) {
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

void run_quantized_add(const kernels::QuantizedAdd& sum, Call& call) {
  const Shape& shape = call.output_shape(0);
  const Loops loops(shape, {&shape, &call.input(0).shape, &call.input(1).shape});
  const Offsets& steps = loops.steps();
  const auto* left = call.in<uint8_t>(0);
  const auto* right = call.in<uint8_t>(1);
  auto* out = call.out<uint8_t>();
  const auto sum_row = kernels::elementwise().quantized_add;
  loops.for_each_run(call.threads(), kChunk, [&](const Offsets& at, int64_t count) {
    uint8_t buffers[2][kChunk];
    sum_row(sum, byte_row(left + at[1], steps[1], count, buffers[0]),
            byte_row(right + at[2], steps[2], count, buffers[1]), out + at[0], count);
  });
}

/// An 8-bit ADD or SUB that rounds exactly as XNNPACK does. A residual network is full of these, and there
/// one tie that falls the other way changes the answer by several steps. Null for any other operator or type,
/// and for scales that XNNPACK refuses.
KernelPtr quantized_add_kernel(const BinarySetup& setup) {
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
  return kernel_from([sum](Call& call) { run_quantized_add(sum, call); });
}

template <typename T>
KernelPtr binary_kernel(const BinarySetup& setup) {
  T probe{};
  combine(setup.code, kernels::Broadcast::None, &probe, &probe, &probe, 0);
  return kernel_from([setup](Call& call) { run_binary<T>(setup, call); });
}

KernelPtr binary_kernel(const Graph& graph, const Operator& op) {
  const Tensor& left = input_of(graph, op, 0);
  const Tensor& right = input_of(graph, op, 1);
  require_same_type(left, right);
  const BinarySetup setup{op.code, NumberFormat(left), NumberFormat(right),
                          NumberFormat(output_of(graph, op)), clamp_range_of(op.options.activation)};
  if (KernelPtr sum = quantized_add_kernel(setup)) return sum;
  return is_real(left.type) ? binary_kernel<float>(setup) : binary_kernel<int64_t>(setup);
}

template <typename T>
KernelPtr add_n_kernel(NumberFormat storage, int inputs) {
  return kernel_from([=](Call& call) {
    void* const out = call.output_data(0);
    Loops(call.output_shape(0).count()).for_each_run(kChunk, [&](const Offsets& at, int64_t count) {
      T total[kChunk] = {};
      T buffer[kChunk];
      for (int index = 0; index < inputs; ++index) {
        const T* row = storage.load(call.input(index).data, at[0], count, buffer);
        combine(OpCode::Add, kernels::Broadcast::None, total, row, total, count);
      }
      storage.store(total, out, at[0], count);
    });
  });
}

/// SELECT's condition may be a vector that picks whole rows, where broadcasting would pick columns.
Shape aligned_with_first_axis(Shape condition, int rank) {
  while (condition.rank() < rank) condition.push_back(1);
  return condition;
}

void run_select(Call& call, const Shape& condition_shape, int64_t element_size) {
  const Shape& shape = call.output_shape(0);
  const Loops loops(shape, {&shape, &condition_shape, &call.input(1).shape, &call.input(2).shape});
  const auto* condition = call.in<uint8_t>(0);
  const auto* if_true = call.in<std::byte>(1);
  const auto* if_false = call.in<std::byte>(2);
  auto* out = call.out<std::byte>();
  loops.for_each_run(call.threads(), kMaxElements, [&](const Offsets& run_start, int64_t count) {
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

KernelPtr make_binary(const Graph& graph, const Operator& op) {
  const Tensor& left = input_of(graph, op, 0);
  const Tensor& out = output_of(graph, op);
  if (!is_quantized(left.type) || !is_quantized(out.type)) require_same_type(left, out);
  return binary_kernel(graph, op);
}

KernelPtr make_comparison(const Graph& graph, const Operator& op) {
  require_type(output_of(graph, op), {DType::Bool});
  return binary_kernel(graph, op);
}

KernelPtr make_add_n(const Graph& graph, const Operator& op) {
  const Tensor& out = output_of(graph, op);
  require_type(out, {DType::Float32, DType::Int32, DType::Int64});
  for (const TensorId input : op.inputs) require_same_type(graph.tensors[input], out);
  const auto inputs = static_cast<int>(op.inputs.size());
  return is_real(out.type) ? add_n_kernel<float>(NumberFormat(out), inputs)
                           : add_n_kernel<int64_t>(NumberFormat(out), inputs);
}

KernelPtr make_select(const Graph& graph, const Operator& op) {
  require_type(input_of(graph, op, 0), {DType::Bool});
  require_same_type(input_of(graph, op, 1), input_of(graph, op, 2));
  const size_t size = copied_element_size(graph, op, input_of(graph, op, 1));
  return kernel_from([size, broadcasts = op.code == OpCode::SelectV2](Call& call) {
    const Shape& condition = call.input(0).shape;
    run_select(call, broadcasts ? condition : aligned_with_first_axis(condition, call.output_shape(0).rank()),
               size);
  });
}

}  // namespace textlite::operators

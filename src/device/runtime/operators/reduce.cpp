// Reductions along axes, argmax and argmin, and the cumulative sum.
#include <algorithm>
#include <cmath>

#include "device/base/error.h"
#include "device/graph/operands.h"
#include "device/runtime/operators/factory.h"
#include "device/runtime/operators/loops.h"
#include "device/runtime/operators/number_format.h"

namespace textlite::operators {
namespace {

/// A reduction applies `step` over and over, starting from `identity`.
struct Reduction {
  OpCode step;
  float identity;
};

Reduction reduction_of(OpCode code) {
  switch (code) {
    case OpCode::ReduceProd:
      return {OpCode::Mul, 1};
    case OpCode::ReduceMax:
      return {OpCode::Maximum, -INFINITY};
    case OpCode::ReduceMin:
      return {OpCode::Minimum, INFINITY};
    case OpCode::ReduceAny:
      return {OpCode::Maximum, 0};
    case OpCode::ReduceAll:
      return {OpCode::Minimum, 1};
    default:
      return {OpCode::Add, 0};
  }
}

template <typename T>
struct ReduceSetup {
  OpCode step;
  T identity;
  bool averages;
  NumberFormat input;
  NumberFormat output;
};

/// Folds the row in half until one value is left. `row` may be `buffer`.
template <typename T>
T fold_row(OpCode step, const T* row, size_t count, T* buffer) {
  if constexpr (std::is_same_v<T, float>) {
    if (step == OpCode::Add) return kernels::elementwise().sum(row, count);
  }
  if (row != buffer) std::copy_n(row, count, buffer);
  for (; count > 1; count -= count / 2) {
    combine(step, kernels::Broadcast::None, buffer, buffer + (count + 1) / 2, buffer, count / 2);
  }
  return buffer[0];
}

template <typename T>
void run_reduce(const ReduceSetup<T>& setup, Call& call) {
  const TensorView& in = call.input(0);
  const AxisSet axes = resolve_axes(call.input(1), in.shape.rank());
  Shape kept = in.shape;
  for (int axis = 0; axis < kept.rank(); ++axis) kept[axis] = axes[axis] ? 1 : kept[axis];
  const int64_t results = kept.count();
  if (results == 0) return;

  T* totals = setup.output.destination(call.output_data(0), 0, scratch_for<T>(call, results));
  std::fill_n(totals, results, setup.identity);
  const Loops loops(in.shape, {&kept, &in.shape});
  loops.for_each_run(kChunk, [&](const Offsets& at, int64_t count) {
    alignas(64) T buffer[kChunk];
    const T* row = setup.input.load(in.data, at[1], count, buffer);
    T* total = totals + at[0];
    if (loops.steps()[0] != 0) return combine(setup.step, kernels::Broadcast::None, total, row, total, count);
    const T folded = fold_row(setup.step, row, count, buffer);
    combine(setup.step, kernels::Broadcast::None, total, &folded, total, 1);
  });
  if (setup.averages) {
    const int64_t terms = in.shape.count() / results;
    const auto divisor = static_cast<T>(terms);
    combine(OpCode::Div, kernels::Broadcast::Right, totals, &divisor, totals, results);
  }
  setup.output.store(totals, call.output_data(0), 0, results);
}

template <typename T>
KernelPtr reduce_kernel(const ReduceSetup<T>& setup) {
  return kernel_from([setup](Call& call) { run_reduce(setup, call); });
}

/// A tensor seen as [outer, length, inner] around one axis. A line runs along that axis.
struct AxisLines {
  int64_t outer;
  int64_t length;
  int64_t inner;

  AxisLines(const Shape& shape, const TensorView& axis_operand) {
    const int axis = resolve_axis(axis_operand, shape.rank());
    outer = shape.count(0, axis);
    length = shape[axis];
    inner = shape.count(axis + 1, shape.rank());
  }
  int64_t count() const { return outer * inner; }
  int64_t start(int64_t line) const { return line / inner * length * inner + line % inner; }
};

template <typename T>
KernelPtr arg_extreme_kernel(NumberFormat input, NumberFormat output, bool wants_largest) {
  return kernel_from([=](Call& call) {
    const AxisLines lines(call.input(0).shape, call.input(1));
    if (lines.length == 0) fail(ErrorCode::BadInput, "an empty axis has no largest or smallest value");
    const T* values = input.load_all<T>(call, call.input(0));
    for (int64_t line = 0; line < lines.count(); ++line) {
      const T* first = values + lines.start(line);
      int64_t best = 0;
      for (int64_t index = 1; index < lines.length; ++index) {
        const T value = first[index * lines.inner];
        const T extreme = first[best * lines.inner];
        if (wants_largest ? value > extreme : value < extreme) best = index;
      }
      output.store(&best, call.output_data(0), line, 1);
    }
  });
}

/// Integers are summed as unsigned, which wraps.
template <typename T>
KernelPtr cumsum_kernel(bool exclusive, bool reverse) {
  return kernel_from([=](Call& call) {
    const AxisLines lines(call.input(0).shape, call.input(1));
    const T* in = call.in<T>(0);
    T* out = call.out<T>();
    for (int64_t line = 0; lines.length > 0 && line < lines.count(); ++line) {
      const int64_t start = lines.start(line);
      T total = 0;
      for (int64_t step = 0; step < lines.length; ++step) {
        const int64_t index = start + (reverse ? lines.length - 1 - step : step) * lines.inner;
        out[index] = exclusive ? total : total + in[index];
        total += in[index];
      }
    }
  });
}

}  // namespace

KernelPtr make_reduce(const Graph& graph, const Operator& op) {
  const Tensor& in = input_of(graph, op, 0);
  const Tensor& out = output_of(graph, op);
  require_same_type(in, out);
  if (op.code == OpCode::ReduceAny || op.code == OpCode::ReduceAll) require_type(in, {DType::Bool});
  const auto [step, identity] = reduction_of(op.code);
  const bool averages = op.code == OpCode::Mean;
  if (is_real(in.type))
    return reduce_kernel<float>({step, identity, averages, NumberFormat(in), NumberFormat(out)});
  int64_t start = truncate_to_integer(identity);
  if (in.type == DType::Int32) start = std::clamp<int64_t>(start, INT32_MIN, INT32_MAX);
  return reduce_kernel<int64_t>({step, start, averages, NumberFormat(in), NumberFormat(out)});
}

KernelPtr make_arg_extreme(const Graph& graph, const Operator& op) {
  const NumberFormat input(input_of(graph, op, 0));
  require_type(output_of(graph, op), {DType::Int32, DType::Int64});
  const NumberFormat output(output_of(graph, op));
  const bool wants_largest = op.code == OpCode::ArgMax;
  return is_real(input.type) ? arg_extreme_kernel<float>(input, output, wants_largest)
                             : arg_extreme_kernel<int64_t>(input, output, wants_largest);
}

KernelPtr make_cumsum(const Graph& graph, const Operator& op) {
  const Tensor& in = input_of(graph, op, 0);
  require_same_type(in, output_of(graph, op));
  switch (in.type) {
    case DType::Float32:
      return cumsum_kernel<float>(op.options.exclusive, op.options.reverse);
    case DType::Int32:
      return cumsum_kernel<uint32_t>(op.options.exclusive, op.options.reverse);
    case DType::Int64:
      return cumsum_kernel<uint64_t>(op.options.exclusive, op.options.reverse);
    default:
      refuse_type(in);
  }
}

}  // namespace textlite::operators

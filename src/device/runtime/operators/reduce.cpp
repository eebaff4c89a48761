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

/// A reduction applies a step over and over, starting from the step's identity.
std::pair<OpCode, float> step_and_identity(OpCode code) {
  if (code == OpCode::ReduceProd) return {OpCode::Mul, 1};
  if (code == OpCode::ReduceMax) return {OpCode::Maximum, -INFINITY};
  if (code == OpCode::ReduceMin) return {OpCode::Minimum, INFINITY};
  if (code == OpCode::ReduceAny) return {OpCode::Maximum, 0};
  if (code == OpCode::ReduceAll) return {OpCode::Minimum, 1};
  return {OpCode::Add, 0};
}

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
void run_reduce(Frame& frame, OpCode step, T identity, const NumberFormat& input,
                const NumberFormat& output) {
  const TensorView& in = frame.input(0);
  const AxisSet axes = resolve_axes(frame.input(1), in.shape.rank());
  Shape kept = in.shape;
  for (int axis = 0; axis < kept.rank(); ++axis) kept[axis] = axes[axis] ? 1 : kept[axis];
  const int64_t results = kept.count();
  if (results == 0) return;

  T* totals = output.destination(frame.output_data(0), 0, frame.scratch<T>(results));
  std::fill_n(totals, results, identity);
  const Loops loops(in.shape, {&kept, &in.shape});
  loops.for_each_run(kChunk, [&](const Offsets& at, int64_t count) {
    alignas(64) T buffer[kChunk];
    const T* row = input.load(in.data, at[1], count, buffer);
    T* total = totals + at[0];
    if (loops.steps()[0] != 0) return combine(step, kernels::Broadcast::None, total, row, total, count);
    const T folded = fold_row(step, row, count, buffer);
    combine(step, kernels::Broadcast::None, total, &folded, total, 1);
  });
  if (frame.node().code == OpCode::Mean) {
    const int64_t terms = in.shape.count() / results;
    const auto divisor = static_cast<T>(terms);
    combine(OpCode::Div, kernels::Broadcast::Right, totals, &divisor, totals, results);
  }
  output.store(totals, frame.output_data(0), 0, results);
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
void run_arg_extreme(Frame& frame, const NumberFormat& input, const NumberFormat& output) {
  const bool wants_largest = frame.node().code == OpCode::ArgMax;
  const AxisLines lines(frame.input(0).shape, frame.input(1));
  if (lines.length == 0) fail(ErrorCode::BadInput, "an empty axis has no largest or smallest value");
  const T* values = input.load_all<T>(frame, frame.input(0));
  for (int64_t line = 0; line < lines.count(); ++line) {
    const T* first = values + lines.start(line);
    int64_t best = 0;
    for (int64_t index = 1; index < lines.length; ++index) {
      const T value = first[index * lines.inner];
      const T extreme = first[best * lines.inner];
      if (wants_largest ? value > extreme : value < extreme) best = index;
    }
    output.store(&best, frame.output_data(0), line, 1);
  }
}

/// Integers are summed as unsigned, which wraps.
template <typename T>
void run_cumsum(Frame& frame) {
  const bool exclusive = frame.node().options.exclusive;
  const bool reverse = frame.node().options.reverse;
  const AxisLines lines(frame.input(0).shape, frame.input(1));
  const T* in = frame.in<T>(0);
  T* out = frame.out<T>();
  for (int64_t line = 0; lines.length > 0 && line < lines.count(); ++line) {
    const int64_t start = lines.start(line);
    T total = 0;
    for (int64_t step = 0; step < lines.length; ++step) {
      const int64_t index = start + (reverse ? lines.length - 1 - step : step) * lines.inner;
      out[index] = exclusive ? total : total + in[index];
      total += in[index];
    }
  }
}

}  // namespace

Kernel make_reduce(const Graph& graph, const Operator& op) {
  const Tensor& in = input_of(graph, op, 0);
  const Tensor& out = output_of(graph, op);
  require_same_type(in, out);
  if (op.code == OpCode::ReduceAny || op.code == OpCode::ReduceAll) require_type(in, {DType::Bool});
  return [input = NumberFormat(in), output = NumberFormat(out)](Frame& frame) {
    const auto [step, identity] = step_and_identity(frame.node().code);
    if (is_real(input.type)) return run_reduce(frame, step, identity, input, output);
    int64_t start = truncate_to_integer(identity);
    if (input.type == DType::Int32) start = std::clamp<int64_t>(start, INT32_MIN, INT32_MAX);
    run_reduce(frame, step, start, input, output);
  };
}

Kernel make_arg_extreme(const Graph& graph, const Operator& op) {
  const NumberFormat input(input_of(graph, op, 0));
  require_type(output_of(graph, op), {DType::Int32, DType::Int64});
  const auto run = is_real(input.type) ? run_arg_extreme<float> : run_arg_extreme<int64_t>;
  return
      [run, input, output = NumberFormat(output_of(graph, op))](Frame& frame) { run(frame, input, output); };
}

Kernel make_cumsum(const Graph& graph, const Operator& op) {
  const Tensor& in = input_of(graph, op, 0);
  require_same_type(in, output_of(graph, op));
  require_type(in, {DType::Float32, DType::Int32, DType::Int64});
  if (in.type == DType::Float32) return run_cumsum<float>;
  return in.type == DType::Int32 ? run_cumsum<uint32_t> : run_cumsum<uint64_t>;
}

}  // namespace textlite::operators

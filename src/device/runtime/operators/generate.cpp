#include <algorithm>
#include <cstring>

#include "device/graph/operands.h"
#include "device/runtime/operators/factory.h"
#include "device/runtime/operators/loops.h"
#include "device/runtime/operators/number_format.h"

// Operators that make shapes, positions and constant fields.

namespace textlite::operators {
namespace {

NumberFormat index_output(const Graph& graph, const Operator& op) {
  require_type(output_of(graph, op), {DType::Int32, DType::Int64});
  return NumberFormat(output_of(graph, op));
}

void store_dimensions(Frame& frame, const NumberFormat& output, const Shape& shape) {
  std::array<int64_t, kMaxRank> dimensions{};
  std::ranges::copy(shape, dimensions.begin());
  output.store(dimensions.data(), frame.output_data(0), 0, shape.rank());
}

/// Adds the step again and again, which rounds as LiteRT does. Integers are unsigned, so that they wrap.
template <typename T>
void run_range(Frame& frame) {
  T value = *frame.in<T>(0);
  const T step = *frame.in<T>(2);
  for (T& element : std::span(frame.out<T>(), frame.output_shape(0).count())) {
    element = value;
    value += step;
  }
}

void run_one_hot(Frame& frame, int64_t size) {
  const Shape& shape = frame.output_shape(0);
  const int axis = resolve_axis(frame.node().options.axis, shape.rank());
  const int64_t depth = shape[axis];
  const int64_t inner = shape.count(axis + 1, shape.rank());
  void* const out = frame.output_data(0);
  fill_elements(out, frame.input(3).data, shape.count(), size);
  const IndexList ids(frame.input(0), "the tensor of ids");
  for (int64_t index = 0; index < ids.size(); ++index) {
    if (ids[index] < 0 || ids[index] >= depth) continue;
    const int64_t element = (index / inner * depth + ids[index]) * inner + index % inner;
    std::memcpy(bytes_at(out, element * size), frame.input(2).data, size);
  }
}

void run_where(Frame& frame) {
  const TensorView& condition = frame.input(0);
  const Shape& shape = condition.shape;
  const std::span values(NumberFormat(condition.type).load_all<float>(frame, condition), shape.count());
  const auto matches = static_cast<int32_t>(values.size() - std::ranges::count(values, 0.0F));
  frame.resize_output(0, {matches, shape.rank()});
  const auto strides = strides_of(shape);
  auto* out = frame.out<int64_t>();
  for (int64_t index = 0; index < std::ssize(values); ++index) {
    if (values[index] == 0) continue;
    for (int axis = 0; axis < shape.rank(); ++axis) *out++ = index / strides[axis] % shape[axis];
  }
}

}  // namespace

Kernel make_shape(const Graph& graph, const Operator& op) {
  return [output = index_output(graph, op), wants_rank = op.code == OpCode::Rank](Frame& frame) {
    const Shape& shape = frame.input(0).shape;
    store_dimensions(frame, output, wants_rank ? Shape{shape.rank()} : shape);
  };
}

Kernel make_broadcast_args(const Graph& graph, const Operator& op) {
  return [output = index_output(graph, op)](Frame& frame) {
    const auto shape = [&](int index) { return IndexList(frame.input(index), "a shape").to_shape(); };
    store_dimensions(frame, output, broadcast_shapes(shape(0), shape(1)));
  };
}

Kernel make_fill(const Graph& graph, const Operator& op) {
  return [size = copied_element_size(graph, op, input_of(graph, op, 1))](Frame& frame) {
    fill_elements(frame.output_data(0), frame.input(1).data, frame.output_shape(0).count(), size);
  };
}

Kernel make_zeros_like(const Graph& graph, const Operator& op) {
  require_type(output_of(graph, op), {DType::Float32, DType::Int32, DType::Int64, DType::Bool});
  return [size = copied_element_size(graph, op, input_of(graph, op, 0))](Frame& frame) {
    std::fill_n(frame.out<std::byte>(), frame.output_shape(0).count() * size, std::byte{0});
  };
}

Kernel make_range(const Graph& graph, const Operator& op) {
  const Tensor& out = output_of(graph, op);
  require_same_type(input_of(graph, op, 0), out);
  require_type(out, {DType::Float32, DType::Int32, DType::Int64});
  if (out.type == DType::Float32) return run_range<float>;
  return out.type == DType::Int32 ? run_range<uint32_t> : run_range<uint64_t>;
}

Kernel make_one_hot(const Graph& graph, const Operator& op) {
  require_type(input_of(graph, op, 0), {DType::Int32, DType::Int64});
  require_same_type(input_of(graph, op, 2), input_of(graph, op, 3));
  const size_t size = copied_element_size(graph, op, input_of(graph, op, 2));
  return [size](Frame& frame) { run_one_hot(frame, size); };
}

Kernel make_where(const Graph& graph, const Operator& op) {
  require_number(input_of(graph, op, 0));
  require_type(output_of(graph, op), {DType::Int64});
  return run_where;
}

}  // namespace textlite::operators

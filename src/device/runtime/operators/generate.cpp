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

void store_dimensions(Call& call, const NumberFormat& output, const Shape& shape) {
  std::array<int64_t, kMaxRank> dimensions{};
  std::ranges::copy(shape, dimensions.begin());
  output.store(dimensions.data(), call.output_data(0), 0, shape.rank());
}

/// Adds the step again and again, which rounds as LiteRT does. Integers are unsigned, so that they wrap.
template <typename T>
void run_range(Call& call) {
  T value = *call.in<T>(0);
  const T step = *call.in<T>(2);
  for (T& element : std::span(call.out<T>(), call.output_shape(0).count())) {
    element = value;
    value += step;
  }
}

void run_one_hot(Call& call, int32_t listed_axis, int64_t size) {
  const Shape& shape = call.output_shape(0);
  const int axis = resolve_axis(listed_axis, shape.rank());
  const int64_t depth = shape[axis];
  const int64_t inner = shape.count(axis + 1, shape.rank());
  void* const out = call.output_data(0);
  fill_elements(out, call.input(3).data, shape.count(), size);
  const IndexList ids(call.input(0), "the tensor of ids");
  for (int64_t index = 0; index < ids.size(); ++index) {
    if (ids[index] < 0 || ids[index] >= depth) continue;
    const int64_t element = (index / inner * depth + ids[index]) * inner + index % inner;
    std::memcpy(bytes_at(out, element * size), call.input(2).data, size);
  }
}

void run_where(Call& call) {
  const TensorView& condition = call.input(0);
  const Shape& shape = condition.shape;
  const std::span values(NumberFormat(condition.type).load_all<float>(call, condition), shape.count());
  const auto matches = static_cast<int32_t>(values.size() - std::ranges::count(values, 0.0F));
  call.resize_output(0, {matches, shape.rank()});
  const auto strides = strides_of(shape);
  auto* out = call.out<int64_t>();
  for (int64_t index = 0; index < std::ssize(values); ++index) {
    if (values[index] == 0) continue;
    for (int axis = 0; axis < shape.rank(); ++axis) *out++ = index / strides[axis] % shape[axis];
  }
}

}  // namespace

KernelPtr make_shape(const Graph& graph, const Operator& op) {
  return kernel_from([output = index_output(graph, op), wants_rank = op.code == OpCode::Rank](Call& call) {
    const Shape& shape = call.input(0).shape;
    store_dimensions(call, output, wants_rank ? Shape{shape.rank()} : shape);
  });
}

KernelPtr make_broadcast_args(const Graph& graph, const Operator& op) {
  return kernel_from([output = index_output(graph, op)](Call& call) {
    const auto shape = [&](int index) { return IndexList(call.input(index), "a shape").to_shape(); };
    store_dimensions(call, output, broadcast_shapes(shape(0), shape(1)));
  });
}

KernelPtr make_fill(const Graph& graph, const Operator& op) {
  return kernel_from([size = copied_element_size(graph, op, input_of(graph, op, 1))](Call& call) {
    fill_elements(call.output_data(0), call.input(1).data, call.output_shape(0).count(), size);
  });
}

KernelPtr make_zeros_like(const Graph& graph, const Operator& op) {
  require_type(output_of(graph, op), {DType::Float32, DType::Int32, DType::Int64, DType::Bool});
  return kernel_from([size = copied_element_size(graph, op, input_of(graph, op, 0))](Call& call) {
    std::fill_n(call.out<std::byte>(), call.output_shape(0).count() * size, std::byte{0});
  });
}

KernelPtr make_range(const Graph& graph, const Operator& op) {
  const Tensor& out = output_of(graph, op);
  require_same_type(input_of(graph, op, 0), out);
  switch (out.type) {
    case DType::Float32:
      return kernel_from(run_range<float>);
    case DType::Int32:
      return kernel_from(run_range<uint32_t>);
    case DType::Int64:
      return kernel_from(run_range<uint64_t>);
    default:
      refuse_type(out);
  }
}

KernelPtr make_one_hot(const Graph& graph, const Operator& op) {
  require_type(input_of(graph, op, 0), {DType::Int32, DType::Int64});
  require_same_type(input_of(graph, op, 2), input_of(graph, op, 3));
  const size_t size = copied_element_size(graph, op, input_of(graph, op, 2));
  return kernel_from([size, axis = op.options.axis](Call& call) { run_one_hot(call, axis, size); });
}

KernelPtr make_where(const Graph& graph, const Operator& op) {
  const Tensor& condition = input_of(graph, op, 0);
  if (!is_real(condition.type) && !is_integer(condition.type)) refuse_type(condition);
  require_type(output_of(graph, op), {DType::Int64});
  return kernel_from(run_where);
}

}  // namespace textlite::operators

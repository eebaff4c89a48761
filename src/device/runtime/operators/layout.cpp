#include <algorithm>

#include "device/graph/operands.h"
#include "device/runtime/operators/factory.h"
#include "device/runtime/operators/loops.h"
#include "device/runtime/operators/number_format.h"

// Operators that rearrange one tensor. Each describes its copy as loops over the output and the input.

namespace textlite::operators {
namespace {

struct Rearrangement {
  Loops loops;
  CopyStart start;
};

Rearrangement transposed(const Call& call) {
  const Shape& output = call.output_shape(0);
  const IndexList permutation(call.input(1), "the permutation");
  const auto in_strides = strides_of(call.input(0).shape);
  const auto out_strides = strides_of(output);
  Rearrangement copy;
  for (int axis = 0; axis < output.rank(); ++axis) {
    const int source = resolve_axis(permutation[axis], output.rank());
    copy.loops.add_axis(output[axis], {out_strides[axis], in_strides[source]});
  }
  return copy;
}

Rearrangement taking(const Shape& input, const std::array<AxisRange, kMaxRank>& ranges) {
  Shape taken;
  for (int axis = 0; axis < input.rank(); ++axis) taken.push_back(ranges[axis].count);
  const auto in_strides = strides_of(input);
  const auto out_strides = strides_of(taken);
  Rearrangement copy;
  for (int axis = 0; axis < input.rank(); ++axis) {
    copy.start.in += ranges[axis].first * in_strides[axis];
    copy.loops.add_axis(taken[axis], {out_strides[axis], ranges[axis].step * in_strides[axis]});
  }
  return copy;
}

Rearrangement reversed(const Call& call) {
  const Shape& input = call.input(0).shape;
  const AxisSet axes = resolve_axes(call.input(1), input.rank());
  std::array<AxisRange, kMaxRank> ranges;
  for (int axis = 0; axis < input.rank(); ++axis) {
    ranges[axis] = axes[axis] ? AxisRange{input[axis] - 1, -1, input[axis]} : AxisRange{0, 1, input[axis]};
  }
  return taking(input, ranges);
}

Rearrangement tiled(const Call& call) {
  const Shape& input = call.input(0).shape;
  const IndexList multiples(call.input(1), "the list of multiples");
  const auto in_strides = strides_of(input);
  const auto out_strides = strides_of(call.output_shape(0));
  Rearrangement copy;
  for (int axis = 0; axis < input.rank(); ++axis) {
    copy.loops.add_axis(input[axis] == 0 ? 0 : multiples[axis], {input[axis] * out_strides[axis], 0});
    copy.loops.add_axis(input[axis], {out_strides[axis], in_strides[axis]});
  }
  return copy;
}

Rearrangement rearrangement_of(OpCode code, const Call& call, const Options& options) {
  const Shape& input = call.input(0).shape;
  switch (code) {
    case OpCode::Transpose:
      return transposed(call);
    case OpCode::Slice:
      return taking(input, resolve_slice(input, call.input(1), call.input(2)).ranges);
    case OpCode::StridedSlice:
      return taking(
          input, resolve_strided_slice(input, call.input(1), call.input(2), call.input(3), options).ranges);
    case OpCode::ReverseV2:
      return reversed(call);
    case OpCode::Tile:
      return tiled(call);
    default:  // BROADCAST_TO
      return {Loops(call.output_shape(0), {&call.output_shape(0), &input}), {}};
  }
}

/// Copies `part` into the output, with its first corner at the position that `corner` gives for each axis.
void paste_into_output(Call& call, const TensorView& part, FunctionRef<int64_t(int axis)> corner,
                       size_t size) {
  const auto in_strides = strides_of(part.shape);
  const auto out_strides = strides_of(call.output_shape(0));
  Rearrangement copy;
  for (int axis = 0; axis < part.shape.rank(); ++axis) {
    copy.start.out += corner(axis) * out_strides[axis];
    copy.loops.add_axis(part.shape[axis], {out_strides[axis], in_strides[axis]});
  }
  copy_elements(copy.loops, call.output_data(0), part.data, size, call.threads(), copy.start);
}

}  // namespace

KernelPtr make_rearrangement(const Graph& graph, const Operator& op) {
  const size_t size = copied_element_size(graph, op, input_of(graph, op, 0));
  return kernel_from([size, code = op.code, options = op.options](Call& call) {
    const auto [loops, start] = rearrangement_of(code, call, options);
    copy_elements(loops, call.output_data(0), call.input(0).data, size, call.threads(), start);
  });
}

KernelPtr make_pad(const Graph& graph, const Operator& op) {
  const Tensor& out = output_of(graph, op);
  const size_t size = copied_element_size(graph, op, input_of(graph, op, 0));
  const bool has_filler = op.input(2) != kNoTensor;
  if (has_filler) require_same_type(input_of(graph, op, 2), out);
  // A real 0 is stored as the zero point, whose low bytes come first.
  const int64_t zero = is_quantized(out.type) ? out.quantization.zero_point() : 0;
  return kernel_from([=](Call& call) {
    fill_elements(call.output_data(0), has_filler ? call.input(2).data : &zero, call.output_shape(0).count(),
                  size);
    const IndexList amounts(call.input(1), "the padding");
    paste_into_output(
        call, call.input(0), [&](int axis) { return amounts[2 * axis]; }, size);
  });
}

KernelPtr make_update_slice(const Graph& graph, const Operator& op) {
  require_same_type(input_of(graph, op, 0), input_of(graph, op, 1));
  return kernel_from([size = copied_element_size(graph, op, input_of(graph, op, 0))](Call& call) {
    std::copy_n(call.in<std::byte>(0), call.output_shape(0).count() * size, call.out<std::byte>());
    const TensorView& update = call.input(1);
    const IndexList starts(call.input(2), "the start");
    const auto corner = [&](int axis) {
      return std::clamp<int64_t>(starts[axis], 0, call.output_shape(0)[axis] - update.shape[axis]);
    };
    paste_into_output(call, update, corner, size);
  });
}

}  // namespace textlite::operators

#include <algorithm>

#include "device/graph/operands.h"
#include "device/runtime/operators/factory.h"
#include "device/runtime/operators/loops.h"
#include "device/runtime/operators/number_format.h"

// Operators that rearrange one tensor. Each describes its copy as loops over the output and the input.

namespace textlite::operators {
namespace {

Loops transposed(const Frame& frame) {
  const Shape& output = frame.output_shape(0);
  const IndexList permutation(frame.input(1), "the permutation");
  const auto in_strides = strides_of(frame.input(0).shape);
  const auto out_strides = strides_of(output);
  Loops loops;
  for (int axis = 0; axis < output.rank(); ++axis) {
    const int source = resolve_axis(permutation[axis], output.rank());
    loops.add_axis(output[axis], {out_strides[axis], in_strides[source]});
  }
  return loops;
}

Loops taking(const Shape& input, const std::array<AxisRange, kMaxRank>& ranges) {
  Shape taken;
  for (int axis = 0; axis < input.rank(); ++axis) taken.push_back(ranges[axis].count);
  const auto in_strides = strides_of(input);
  const auto out_strides = strides_of(taken);
  Loops loops;
  for (int axis = 0; axis < input.rank(); ++axis) {
    loops.origin[1] += ranges[axis].first * in_strides[axis];
    loops.add_axis(taken[axis], {out_strides[axis], ranges[axis].step * in_strides[axis]});
  }
  return loops;
}

Loops reversed(const Frame& frame) {
  const Shape& input = frame.input(0).shape;
  const AxisSet axes = resolve_axes(frame.input(1), input.rank());
  std::array<AxisRange, kMaxRank> ranges;
  for (int axis = 0; axis < input.rank(); ++axis) {
    ranges[axis] = axes[axis] ? AxisRange{input[axis] - 1, -1, input[axis]} : AxisRange{0, 1, input[axis]};
  }
  return taking(input, ranges);
}

Loops tiled(const Frame& frame) {
  const Shape& input = frame.input(0).shape;
  const IndexList multiples(frame.input(1), "the list of multiples");
  const auto in_strides = strides_of(input);
  const auto out_strides = strides_of(frame.output_shape(0));
  Loops loops;
  for (int axis = 0; axis < input.rank(); ++axis) {
    loops.add_axis(input[axis] == 0 ? 0 : multiples[axis], {input[axis] * out_strides[axis], 0});
    loops.add_axis(input[axis], {out_strides[axis], in_strides[axis]});
  }
  return loops;
}

Loops rearrangement_of(const Frame& frame) {
  const Options& options = frame.node().options;
  const Shape& input = frame.input(0).shape;
  switch (frame.node().code) {
    case OpCode::Transpose:
      return transposed(frame);
    case OpCode::Slice:
      return taking(input, resolve_slice(input, frame.input(1), frame.input(2)).ranges);
    case OpCode::StridedSlice:
      return taking(
          input,
          resolve_strided_slice(input, frame.input(1), frame.input(2), frame.input(3), options).ranges);
    case OpCode::ReverseV2:
      return reversed(frame);
    case OpCode::Tile:
      return tiled(frame);
    default:  // BROADCAST_TO
      return Loops(frame.output_shape(0), {&frame.output_shape(0), &input});
  }
}

/// Copies `part` into the output, with its first corner at the position that `corner` gives for each axis.
void paste_into_output(Frame& frame, const TensorView& part, FunctionRef<int64_t(int axis)> corner,
                       size_t size) {
  const auto in_strides = strides_of(part.shape);
  const auto out_strides = strides_of(frame.output_shape(0));
  Loops loops;
  for (int axis = 0; axis < part.shape.rank(); ++axis) {
    loops.origin[0] += corner(axis) * out_strides[axis];
    loops.add_axis(part.shape[axis], {out_strides[axis], in_strides[axis]});
  }
  copy_elements(loops, frame.output_data(0), part.data, size, frame.threads());
}

}  // namespace

Kernel make_rearrangement(const Graph& graph, const Operator& op) {
  return [size = copied_element_size(graph, op, input_of(graph, op, 0))](Frame& frame) {
    copy_elements(rearrangement_of(frame), frame.output_data(0), frame.input(0).data, size, frame.threads());
  };
}

Kernel make_pad(const Graph& graph, const Operator& op) {
  const Tensor& out = output_of(graph, op);
  const size_t size = copied_element_size(graph, op, input_of(graph, op, 0));
  const bool has_filler = op.input(2) != kNoTensor;
  if (has_filler) require_same_type(input_of(graph, op, 2), out);
  // A real 0 is stored as the zero point, whose low bytes come first.
  const int64_t zero = is_quantized(out.type) ? out.quantization.zero_point() : 0;
  return [=](Frame& frame) {
    fill_elements(frame.output_data(0), has_filler ? frame.input(2).data : &zero,
                  frame.output_shape(0).count(), size);
    const IndexList amounts(frame.input(1), "the padding");
    paste_into_output(
        frame, frame.input(0), [&](int axis) { return amounts[2 * axis]; }, size);
  };
}

Kernel make_update_slice(const Graph& graph, const Operator& op) {
  require_same_type(input_of(graph, op, 0), input_of(graph, op, 1));
  return [size = copied_element_size(graph, op, input_of(graph, op, 0))](Frame& frame) {
    std::copy_n(frame.in<std::byte>(0), frame.output_shape(0).count() * size, frame.out<std::byte>());
    const TensorView& update = frame.input(1);
    const IndexList starts(frame.input(2), "the start");
    const auto corner = [&](int axis) {
      return std::clamp<int64_t>(starts[axis], 0, frame.output_shape(0)[axis] - update.shape[axis]);
    };
    paste_into_output(frame, update, corner, size);
  };
}

}  // namespace textlite::operators

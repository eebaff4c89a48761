#include "device/graph/shape_rules.h"

#include <algorithm>
#include <utility>

#include "device/base/error.h"
#include "device/graph/arithmetic_shapes.h"
#include "device/graph/op_table.h"
#include "device/graph/operands.h"

namespace textlite {
namespace {

using namespace shape_rules;

// The rules of the operators that only move values.

void append_axes(Shape& output, const Shape& source, int first_axis, int end_axis) {
  for (int axis = first_axis; axis < end_axis; ++axis) output.push_back(source[axis]);
}

Shape with_size(const Shape& input, int axis, int64_t size) {
  Shape output;
  for (int index = 0; index < input.rank(); ++index) output.push_back(index == axis ? size : input[index]);
  return output;
}

Shape requested_shape(InputViews inputs, const Options& options) {
  if (inputs.size() > 1 && inputs[1] != nullptr && inputs[1]->shape.rank() == 1) {
    const IndexList sizes(*inputs[1], "the new shape");
    Shape shape;
    for (int64_t index = 0; index < sizes.size(); ++index) shape.push_back(sizes[index]);
    return shape;
  }
  // Old converters wrote a scalar's shape as [0].
  const Shape shape(options.dimensions);
  return shape == Shape{0} ? Shape{} : shape;
}

/// The product of the dimensions other than 0, from which a -1 is worked out even for an empty tensor.
int64_t count_without_zeros(Shape shape) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 0) shape[axis] = 1;
  }
  return shape.count();
}

Shape reshape(InputViews inputs, const Options& options) {
  const Shape& input = inputs[0]->shape;
  const Shape requested = requested_shape(inputs, options);
  Shape output = requested;
  const auto free_axis = static_cast<int>(std::ranges::find(requested, -1) - requested.begin());
  if (free_axis < output.rank()) {
    output[free_axis] = 1;
    const int64_t total = output.count() == 0 ? count_without_zeros(input) : input.count();
    output[free_axis] = static_cast<int32_t>(total / count_without_zeros(output));
  }
  if (output.count() != input.count()) {
    fail(ErrorCode::Damaged, "the shape {} cannot become {}", input.to_string(), requested.to_string());
  }
  return output;
}

Shape squeeze(const Shape& input, const Options& options) {
  AxisSet axes;
  for (int axis = 0; axis < input.rank(); ++axis) axes[axis] = options.dimensions.empty() && input[axis] == 1;
  for (const int32_t listed : options.dimensions) {
    const int axis = resolve_axis(listed, input.rank());
    if (input[axis] != 1) fail(ErrorCode::Damaged, "axis {} of {} is not of size 1", axis, input.to_string());
    axes[axis] = true;
  }
  return reduce(input, axes, false);
}

Shape with_axis(const Shape& input, int64_t axis, int64_t size) {
  const int position = resolve_axis(axis, input.rank() + 1);
  Shape output;
  append_axes(output, input, 0, position);
  output.push_back(size);
  append_axes(output, input, position, input.rank());
  return output;
}

Shape transpose(const Shape& input, const TensorView& permutation) {
  const IndexList axes(permutation, "the permutation", input.rank());
  AxisSet seen;
  Shape output;
  for (int index = 0; index < input.rank(); ++index) {
    const int axis = resolve_axis(axes[index], input.rank());
    if (seen[axis]) fail(ErrorCode::Damaged, "the permutation names axis {} twice", axis);
    seen[axis] = true;
    output.push_back(input[axis]);
  }
  return output;
}

Shape tile(const Shape& input, const TensorView& multiples) {
  const Shape repeats = IndexList(multiples, "the list of multiples", input.rank()).to_shape();
  Shape output;
  for (int axis = 0; axis < input.rank(); ++axis) output.push_back(int64_t{input[axis]} * repeats[axis]);
  return output;
}

Shape broadcast_to(const Shape& input, const TensorView& target) {
  const Shape output = IndexList(target, "the new shape").to_shape();
  if (broadcast_shapes(input, output) != output) {
    fail(ErrorCode::Damaged, "the shape {} does not broadcast to {}", input.to_string(), output.to_string());
  }
  return output;
}

Shape pad(InputViews inputs) {
  const Shape& input = inputs[0]->shape;
  const IndexList amounts(*inputs[1], "the padding", 2 * input.rank());
  if (inputs.size() > 2 && inputs[2] != nullptr) require_one_value(*inputs[2], "the filler");
  Shape output;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int64_t before = amounts[2 * axis];
    const int64_t after = amounts[2 * axis + 1];
    if (before < 0 || after < 0) fail(ErrorCode::Damaged, "the padding of axis {} is negative", axis);
    output.push_back(before + input[axis] + after);
  }
  return output;
}

Shape update_slice(InputViews inputs) {
  const Shape& input = inputs[0]->shape;
  const Shape& update = inputs[1]->shape;
  if (update.rank() != input.rank() || inputs[2]->shape.count() != input.rank() ||
      !std::ranges::equal(update, input, std::less_equal{})) {
    fail(ErrorCode::Damaged, "the update {}, with {} start positions, does not fit {}", update.to_string(),
         inputs[2]->shape.count(), input.to_string());
  }
  return input;
}

Shape concatenation(InputViews inputs, const Options& options) {
  const Shape& first = inputs[0]->shape;
  const int axis = resolve_axis(options.axis, first.rank());
  int64_t size = 0;
  for (const TensorView* input : inputs) {
    const Shape& shape = input->shape;
    if (shape.rank() != first.rank() || with_size(shape, axis, first[axis]) != first) {
      fail(ErrorCode::Damaged, "the shapes {} and {} cannot be joined along axis {}", first.to_string(),
           shape.to_string(), axis);
    }
    size += shape[axis];
  }
  return with_size(first, axis, size);
}

void unpack(const Shape& input, const Options& options, std::span<Shape> outputs) {
  const int axis = resolve_axis(options.axis, input.rank());
  if (input[axis] != std::ssize(outputs)) {
    fail(ErrorCode::Damaged, "axis {} of {} does not give {} outputs", axis, input.to_string(),
         outputs.size());
  }
  std::ranges::fill(outputs, reduce(input, AxisSet().set(axis), false));
}

void split(const Shape& input, const TensorView& axis_operand, std::span<Shape> outputs) {
  const int axis = resolve_axis(axis_operand, input.rank());
  if (input[axis] % std::ssize(outputs) != 0) {
    fail(ErrorCode::Damaged, "axis {} of {} does not split into {} equal parts", axis, input.to_string(),
         outputs.size());
  }
  std::ranges::fill(outputs, with_size(input, axis, input[axis] / std::ssize(outputs)));
}

void split_by_sizes(InputViews inputs, std::span<Shape> outputs) {
  const Shape& input = inputs[0]->shape;
  const IndexList sizes(*inputs[1], "the list of sizes", std::ssize(outputs));
  const int axis = resolve_axis(*inputs[2], input.rank());
  int64_t rest = input[axis];
  int64_t free_parts = 0;
  for (int64_t part = 0; part < sizes.size(); ++part) {
    free_parts += sizes[part] == -1;
    rest -= sizes[part] == -1 ? 0 : sizes[part];
  }
  if (free_parts > 1 || rest < 0 || (free_parts == 0 && rest != 0)) {
    fail(ErrorCode::Damaged, "the sizes do not add up to axis {} of {}", axis, input.to_string());
  }
  for (int64_t part = 0; part < sizes.size(); ++part) {
    outputs[part] = with_size(input, axis, sizes[part] == -1 ? rest : sizes[part]);
  }
}

Shape gather(const Shape& table, const Shape& ids, const Options& options) {
  const auto [axis, batch_dims] = resolve_gather_axes(table, ids, options);
  Shape output;
  append_axes(output, table, 0, axis);
  append_axes(output, ids, batch_dims, ids.rank());
  append_axes(output, table, axis + 1, table.rank());
  return output;
}

Shape gather_nd(const Shape& table, const Shape& ids) {
  require_rank(ids, 1, kMaxRank, "the tensor of ids");
  if (ids[-1] < 1 || ids[-1] > table.rank()) {
    fail(ErrorCode::Damaged, "ids of {} coordinates do not fit the table {}", ids[-1], table.to_string());
  }
  Shape output;
  append_axes(output, ids, 0, ids.rank() - 1);
  append_axes(output, table, ids[-1], table.rank());
  return output;
}

Shape scatter_nd(InputViews inputs) {
  const Shape output = IndexList(*inputs[2], "the shape").to_shape();
  if (gather_nd(output, inputs[0]->shape) != inputs[1]->shape) {
    fail(ErrorCode::Damaged, "updates of shape {} do not fit their ids and the result {}",
         inputs[1]->shape.to_string(), output.to_string());
  }
  return output;
}

Shape embedding_lookup(const Shape& ids, const Shape& table) {
  require_rank(ids, 1, 1, "the tensor of ids");
  require_rank(table, 2, kMaxRank, "the table");
  return with_size(table, 0, ids[0]);
}

Shape one_hot(InputViews inputs, const Options& options) {
  require_one_value(*inputs[2], "the value for on");
  require_one_value(*inputs[3], "the value for off");
  return with_axis(inputs[0]->shape, options.axis, IndexList(*inputs[1], "the depth", 1)[0]);
}

/// The range of inputs whose values, and not only shapes, decide the shapes of the outputs.
std::pair<size_t, size_t> shape_operands(OpCode code) {
  // clang-format off
  switch (code) {
    case OpCode::Fill: case OpCode::Split:
      return {0, 1};
    case OpCode::Range:
      return {0, 3};
    case OpCode::ArgMax: case OpCode::ArgMin: case OpCode::BroadcastTo: case OpCode::ExpandDims:
    case OpCode::Mean: case OpCode::OneHot: case OpCode::Pad: case OpCode::PadV2: case OpCode::ReduceAll:
    case OpCode::ReduceAny: case OpCode::ReduceMax: case OpCode::ReduceMin: case OpCode::ReduceProd:
    case OpCode::Reshape: case OpCode::Sum: case OpCode::Tile: case OpCode::Transpose:
      return {1, 2};
    case OpCode::ScatterNd:
      return {2, 3};
    case OpCode::Slice: case OpCode::SplitV: case OpCode::StridedSlice:
      return {1, 4};
    default:
      return {};
  }
  // clang-format on
}

bool has_value(const TensorView& tensor) { return tensor.data != nullptr || tensor.shape.count() == 0; }

bool shape_operands_are_known(OpCode code, InputViews inputs) {
  const auto [first, end] = shape_operands(code);
  for (size_t index = first; index < std::min(end, inputs.size()); ++index) {
    if (inputs[index] == nullptr || has_value(*inputs[index])) continue;
    // Such a tensor has no bytes even in a run, so the shape would never be known.
    if (bits_of(inputs[index]->type) == 0) {
      fail(ErrorCode::Damaged, "input {} must hold numbers, but its type is {}", index,
           name_of(inputs[index]->type));
    }
    return false;
  }
  return true;
}

Shape only_output_shape(const Operator& op, InputViews inputs) {
  const Options& options = op.options;
  const Shape& first = inputs[0]->shape;
  const auto shape = [&](size_t index) -> const Shape& { return inputs[index]->shape; };
  // clang-format off
  switch (op.code) {
    case OpCode::Abs: case OpCode::Cast: case OpCode::Ceil: case OpCode::Cos: case OpCode::Dequantize:
    case OpCode::Exp: case OpCode::Floor: case OpCode::Gelu: case OpCode::HardSwish: case OpCode::LeakyRelu:
    case OpCode::Log: case OpCode::LogicalNot: case OpCode::Logistic: case OpCode::Neg: case OpCode::Quantize:
    case OpCode::Relu: case OpCode::Relu6: case OpCode::ReluN1To1: case OpCode::Round: case OpCode::Rsqrt:
    case OpCode::Sign: case OpCode::Sin: case OpCode::Sqrt: case OpCode::Square: case OpCode::Tanh:
    case OpCode::ZerosLike:
      return first;
    case OpCode::Add: case OpCode::Div: case OpCode::Equal: case OpCode::FloorDiv: case OpCode::FloorMod:
    case OpCode::Greater: case OpCode::GreaterEqual: case OpCode::Less: case OpCode::LessEqual:
    case OpCode::LogicalAnd: case OpCode::LogicalOr: case OpCode::Maximum: case OpCode::Minimum:
    case OpCode::Mul: case OpCode::NotEqual: case OpCode::Pow: case OpCode::Prelu:
    case OpCode::SquaredDifference: case OpCode::Sub:
      return broadcast_shapes(first, shape(1));
    case OpCode::Mean: case OpCode::ReduceAll: case OpCode::ReduceAny: case OpCode::ReduceMax:
    case OpCode::ReduceMin: case OpCode::ReduceProd: case OpCode::Sum:
      return reduce(first, resolve_axes(*inputs[1], first.rank()), options.keep_dims);
    case OpCode::ArgMax: case OpCode::ArgMin:
      return reduce(first, AxisSet().set(resolve_axis(*inputs[1], first.rank())), false);
    case OpCode::Cumsum: case OpCode::ReverseV2:
      if (has_value(*inputs[1])) resolve_axes(*inputs[1], first.rank());
      [[fallthrough]];
    case OpCode::L2Normalization: case OpCode::LogSoftmax: case OpCode::Softmax:
      require_rank(first, 1, kMaxRank, "the input");
      return first;
    case OpCode::AddN:               return same_for_all(inputs);
    case OpCode::Select:             return shape_rules::select(first, shape(1), shape(2));
    case OpCode::SelectV2:           return broadcast_shapes(first, broadcast_shapes(shape(1), shape(2)));

    case OpCode::FullyConnected:     return fully_connected(inputs, options);
    case OpCode::BatchMatmul:        return batch_matmul(first, shape(1), options);
    case OpCode::Conv2d:             return convolution(inputs, options, /*depthwise=*/false);
    case OpCode::DepthwiseConv2d:    return convolution(inputs, options, /*depthwise=*/true);
    case OpCode::AveragePool2d:
    case OpCode::MaxPool2d:          return pool(first, options);

    case OpCode::Reshape:            return reshape(inputs, options);
    case OpCode::Squeeze:            return squeeze(first, options);
    case OpCode::ExpandDims:         return with_axis(first, IndexList(*inputs[1], "the axis", 1)[0], 1);
    case OpCode::Transpose:          return transpose(first, *inputs[1]);
    case OpCode::Tile:               return tile(first, *inputs[1]);
    case OpCode::BroadcastTo:        return broadcast_to(first, *inputs[1]);
    case OpCode::Pad:
    case OpCode::PadV2:              return pad(inputs);
    case OpCode::Slice:              return resolve_slice(first, *inputs[1], *inputs[2]).output;
    case OpCode::StridedSlice:
      return resolve_strided_slice(first, *inputs[1], *inputs[2], *inputs[3], options).output;
    case OpCode::DynamicUpdateSlice: return update_slice(inputs);
    case OpCode::Concatenation:      return concatenation(inputs, options);
    case OpCode::Pack:
      return with_axis(same_for_all(inputs), options.axis, std::ssize(inputs));
    case OpCode::Gather:             return gather(first, shape(1), options);
    case OpCode::GatherNd:           return gather_nd(first, shape(1));
    case OpCode::ScatterNd:          return scatter_nd(inputs);
    case OpCode::EmbeddingLookup:    return embedding_lookup(first, shape(1));

    case OpCode::Shape:              return {first.rank()};
    case OpCode::Rank:               return {};
    case OpCode::BroadcastArgs:      return {static_cast<int32_t>(std::max(first.count(), shape(1).count()))};
    case OpCode::Range:              return range(*inputs[0], *inputs[1], *inputs[2]);
    case OpCode::OneHot:             return one_hot(inputs, options);
    case OpCode::Fill:
      require_one_value(*inputs[1], "the filler");
      return IndexList(*inputs[0], "the shape").to_shape();

    // With no default, the compiler names any operator that lacks a rule.
    case OpCode::Custom: case OpCode::Split: case OpCode::SplitV: case OpCode::Unpack: case OpCode::Where:
      break;
  }
  // clang-format on
  fail(ErrorCode::Unsupported, "there is no shape rule for {}", operator_name(op));
}

/// A sliding window does not run on the matrix kernels, and takes about this much longer for each tap.
constexpr double kWorkOfOneTap = 64;

double work_of_window(const Shape& image, int32_t height, int32_t width) {
  return kWorkOfOneTap * std::min(height, image[1]) * std::min(width, image[2]);
}

double work_for_each_output(const Operator& op, InputViews inputs) {
  const Shape& first = inputs[0]->shape;
  switch (op.code) {
    case OpCode::FullyConnected:
      return inputs[1]->shape[1];
    case OpCode::BatchMatmul:
      return first[op.options.transpose_left ? -2 : -1];
    case OpCode::Conv2d:
      return static_cast<double>(inputs[1]->shape.count(1, 4));
    case OpCode::DepthwiseConv2d:
      return work_of_window(first, inputs[1]->shape[1], inputs[1]->shape[2]);
    case OpCode::AveragePool2d:
    case OpCode::MaxPool2d:
      return work_of_window(first, op.options.filter_height, op.options.filter_width);
    case OpCode::AddN:
      return kWorkOfOneTap * static_cast<double>(inputs.size());
    default:
      return 0;
  }
}

}  // namespace

bool infer_shapes(const Operator& op, InputViews inputs, std::span<Shape> outputs) {
  check_operand_counts(op);
  if (!is_known(op.code) || op.code == OpCode::Where || !shape_operands_are_known(op.code, inputs))
    return false;
  if (op.code == OpCode::Unpack) {
    unpack(inputs[0]->shape, op.options, outputs);
  } else if (op.code == OpCode::Split) {
    split(inputs[1]->shape, *inputs[0], outputs);
  } else if (op.code == OpCode::SplitV) {
    split_by_sizes(inputs, outputs);
  } else {
    outputs[0] = only_output_shape(op, inputs);
  }
  // Counting throws for a negative or oversized shape.
  for (const Shape& shape : outputs) shape.count();
  if (const double work = repeated_work(op, inputs, outputs[0]); work > kMaxOperatorWork) {
    fail(ErrorCode::TooLarge,
         "its output {} takes {:.1e} multiply-adds, past the limit of {:.1e}; use a smaller input",
         outputs[0].to_string(), work, kMaxOperatorWork);
  }
  return true;
}

double repeated_work(const Operator& op, InputViews inputs, const Shape& output) {
  const double each = work_for_each_output(op, inputs);
  return each == 0 ? 0 : each * static_cast<double>(output.count());
}

}  // namespace textlite

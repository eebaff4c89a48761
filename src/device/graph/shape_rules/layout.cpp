#include <algorithm>

#include "device/base/error.h"
#include "device/graph/shape_rules/rules.h"

namespace textlite::shape_rules {
namespace {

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

}  // namespace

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

}  // namespace textlite::shape_rules

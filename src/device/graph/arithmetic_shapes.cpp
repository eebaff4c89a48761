#include "device/graph/arithmetic_shapes.h"

#include <algorithm>
#include <cmath>

#include "device/base/error.h"

namespace textlite::shape_rules {
namespace {

void check_bias_length(InputViews inputs, int32_t channels) {
  if (inputs.size() > 2 && inputs[2] != nullptr && inputs[2]->shape.count() != channels) {
    fail(ErrorCode::Damaged, "the bias {} does not fit {} output channels", inputs[2]->shape.to_string(),
         channels);
  }
}

Shape windowed(const Shape& image, const Window& window, int32_t channels) {
  return {image[0], static_cast<int32_t>(window.height.output), static_cast<int32_t>(window.width.output),
          channels};
}

bool is_positive_multiple(int32_t value, int32_t factor) {
  return value > 0 && factor > 0 && value % factor == 0;
}

/// How many steps lead from `start` to `limit`, or -1 if they never get there.
int64_t integer_steps(int64_t start, int64_t limit, int64_t delta) {
  if (delta == 0 || (delta > 0 ? start > limit : start < limit)) return -1;
  // Unsigned, since the distance between two int64 values may not fit one.
  const uint64_t distance = static_cast<uint64_t>(std::max(start, limit)) - std::min(start, limit);
  const uint64_t step = delta > 0 ? delta : -static_cast<uint64_t>(delta);
  return std::min<uint64_t>(distance / step + (distance % step != 0), kMaxElements + 1);
}

int64_t real_steps(float start, float limit, float delta) {
  const float steps = std::ceil((limit - start) / delta);
  return delta != 0 && steps >= 0 ? static_cast<int64_t>(std::min<double>(steps, kMaxElements + 1)) : -1;
}

}  // namespace

void require_rank(const Shape& shape, int least, int most, std::string_view role) {
  if (shape.rank() >= least && shape.rank() <= most) return;
  fail(ErrorCode::Damaged, "{} has the shape {}, but must have rank {}{}", role, shape.to_string(), least,
       least == most ? "" : " or more");
}

void require_one_value(const TensorView& tensor, std::string_view role) {
  if (tensor.shape.count() != 1) {
    fail(ErrorCode::Damaged, "{} must be one value, but has the shape {}", role, tensor.shape.to_string());
  }
}

Shape same_for_all(InputViews inputs) {
  for (const TensorView* input : inputs) {
    if (input->shape != inputs[0]->shape) {
      fail(ErrorCode::Damaged, "the shapes {} and {} must be equal", inputs[0]->shape.to_string(),
           input->shape.to_string());
    }
  }
  return inputs[0]->shape;
}

Shape select(const Shape& condition, const Shape& left, const Shape& right) {
  if (condition.count() == 1 && left.count() == 1 && right.count() == 1) {
    return broadcast_shapes(condition, broadcast_shapes(left, right));
  }
  const bool picks_rows = condition.rank() == 1 && left.rank() > 0 && condition[0] == left[0];
  if (left != right || (condition != left && condition.rank() > 0 && !picks_rows)) {
    fail(ErrorCode::Damaged, "the condition {} does not fit the values {} and {}", condition.to_string(),
         left.to_string(), right.to_string());
  }
  return left;
}

Shape reduce(const Shape& input, AxisSet axes, bool keep_dims) {
  Shape output;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!axes[axis] || keep_dims) output.push_back(axes[axis] ? 1 : input[axis]);
  }
  return output;
}

Shape fully_connected(InputViews inputs, const Options& options) {
  const Shape& input = inputs[0]->shape;
  const Shape& weights = inputs[1]->shape;
  require_rank(weights, 2, 2, "the weight matrix");
  const int32_t depth = weights[1];
  const bool fits =
      options.keep_dims ? input.rank() > 0 && input[-1] == depth : depth > 0 && input.count() % depth == 0;
  if (!fits || depth <= 0) {
    fail(ErrorCode::Damaged, "the input {} does not fit the weights {}", input.to_string(),
         weights.to_string());
  }
  check_bias_length(inputs, weights[0]);
  if (!options.keep_dims) return {static_cast<int32_t>(input.count() / depth), weights[0]};
  Shape output = input;
  output[-1] = weights[0];
  return output;
}

Shape batch_matmul(const Shape& left, const Shape& right, const Options& options) {
  require_rank(left, 2, kMaxRank, "the left operand");
  require_rank(right, 2, kMaxRank, "the right operand");
  if (left[options.transpose_left ? -2 : -1] != right[options.transpose_right ? -1 : -2]) {
    fail(ErrorCode::Damaged, "the matrices {} and {} cannot be multiplied", left.to_string(),
         right.to_string());
  }
  const auto batch_of = [](const Shape& shape) { return Shape(std::span(shape.begin(), shape.end() - 2)); };
  Shape output = broadcast_shapes(batch_of(left), batch_of(right));
  output.push_back(left[options.transpose_left ? -1 : -2]);
  output.push_back(right[options.transpose_right ? -2 : -1]);
  return output;
}

Shape convolution(InputViews inputs, const Options& options, bool depthwise) {
  const Shape& image = inputs[0]->shape;
  const Shape& filter = inputs[1]->shape;
  require_rank(image, 4, 4, "the input");
  require_rank(filter, 4, 4, "the filter");
  const bool fits = depthwise ? filter[0] == 1 && is_positive_multiple(filter[3], image[3])
                              : is_positive_multiple(image[3], filter[3]) &&
                                    is_positive_multiple(filter[0], image[3] / filter[3]);
  if (!fits) {
    fail(ErrorCode::Damaged, "the filter {} does not fit the channels of the input {}", filter.to_string(),
         image.to_string());
  }
  const int32_t channels = filter[depthwise ? 3 : 0];
  check_bias_length(inputs, channels);
  return windowed(image, window_over(image, filter[1], filter[2], options), channels);
}

Shape pool(const Shape& image, const Options& options) {
  require_rank(image, 4, 4, "the input");
  return windowed(image, window_over(image, options.filter_height, options.filter_width, options), image[3]);
}

Shape range(const TensorView& start, const TensorView& limit, const TensorView& delta) {
  for (const TensorView* bound : {&start, &limit, &delta}) {
    require_one_value(*bound, "each of the start, limit and step");
    if (bound->type != start.type) fail(ErrorCode::Damaged, "the start, limit and step differ in type");
  }
  int64_t steps = 0;
  if (start.type == DType::Int32) {
    steps = integer_steps(start.as<int32_t>()[0], limit.as<int32_t>()[0], delta.as<int32_t>()[0]);
  } else if (start.type == DType::Int64) {
    steps = integer_steps(start.as<int64_t>()[0], limit.as<int64_t>()[0], delta.as<int64_t>()[0]);
  } else if (start.type == DType::Float32) {
    steps = real_steps(start.as<float>()[0], limit.as<float>()[0], delta.as<float>()[0]);
  } else {
    fail(ErrorCode::Unsupported, "a range of {} is not supported", name_of(start.type));
  }
  if (steps < 0) fail(ErrorCode::Damaged, "the step does not lead from the start to the limit");
  Shape output;
  output.push_back(steps);
  return output;
}

}  // namespace textlite::shape_rules

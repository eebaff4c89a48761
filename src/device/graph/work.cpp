#include "device/graph/work.h"

#include <algorithm>

namespace textlite {
namespace {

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

double repeated_work(const Operator& op, InputViews inputs, const Shape& output) {
  const double each = work_for_each_output(op, inputs);
  return each == 0 ? 0 : each * static_cast<double>(output.count());
}

}  // namespace textlite

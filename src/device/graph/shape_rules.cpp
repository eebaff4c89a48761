#include "device/graph/shape_rules.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "device/graph/operands.h"
#include "device/graph/shape_rules/rules.h"

namespace textlite {
namespace {

/// The inputs whose values, and not only shapes, decide the shapes of the outputs.
struct ShapeOperands {
  size_t first = 0;
  size_t end = 0;
};

ShapeOperands shape_operands(OpCode code) {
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
  namespace rules = shape_rules;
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
      return rules::reduce(first, resolve_axes(*inputs[1], first.rank()), options.keep_dims);
    case OpCode::ArgMax: case OpCode::ArgMin:
      return rules::reduce(first, AxisSet().set(resolve_axis(*inputs[1], first.rank())), false);
    case OpCode::Cumsum: case OpCode::ReverseV2:
      if (has_value(*inputs[1])) resolve_axes(*inputs[1], first.rank());
      return rules::with_last_axis(first);
    case OpCode::L2Normalization: case OpCode::LogSoftmax: case OpCode::Softmax:
      return rules::with_last_axis(first);
    case OpCode::AddN:               return rules::same_for_all(inputs);
    case OpCode::Select:             return rules::select(first, shape(1), shape(2));
    case OpCode::SelectV2:           return broadcast_shapes(first, broadcast_shapes(shape(1), shape(2)));

    case OpCode::FullyConnected:     return rules::fully_connected(inputs, options);
    case OpCode::BatchMatmul:        return rules::batch_matmul(first, shape(1), options);
    case OpCode::Conv2d:             return rules::convolution(inputs, options);
    case OpCode::DepthwiseConv2d:    return rules::depthwise_convolution(inputs, options);
    case OpCode::AveragePool2d:
    case OpCode::MaxPool2d:          return rules::pool(first, options);

    case OpCode::Reshape:            return rules::reshape(inputs, options);
    case OpCode::Squeeze:            return rules::squeeze(first, options);
    case OpCode::ExpandDims:         return rules::with_axis(first, IndexList(*inputs[1], "the axis", 1)[0], 1);
    case OpCode::Transpose:          return rules::transpose(first, *inputs[1]);
    case OpCode::Tile:               return rules::tile(first, *inputs[1]);
    case OpCode::BroadcastTo:        return rules::broadcast_to(first, *inputs[1]);
    case OpCode::Pad:
    case OpCode::PadV2:              return rules::pad(inputs);
    case OpCode::Slice:              return resolve_slice(first, *inputs[1], *inputs[2]).output;
    case OpCode::StridedSlice:
      return resolve_strided_slice(first, *inputs[1], *inputs[2], *inputs[3], options).output;
    case OpCode::DynamicUpdateSlice: return rules::update_slice(inputs);
    case OpCode::Concatenation:      return rules::concatenation(inputs, options);
    case OpCode::Pack:
      return rules::with_axis(rules::same_for_all(inputs), options.axis, std::ssize(inputs));
    case OpCode::Gather:             return rules::gather(first, shape(1), options);
    case OpCode::GatherNd:           return rules::gather_nd(first, shape(1));
    case OpCode::EmbeddingLookup:    return rules::embedding_lookup(first, shape(1));

    case OpCode::Shape:              return {first.rank()};
    case OpCode::Rank:               return {};
    case OpCode::BroadcastArgs:      return {static_cast<int32_t>(std::max(first.count(), shape(1).count()))};
    case OpCode::Range:              return rules::range(*inputs[0], *inputs[1], *inputs[2]);
    case OpCode::OneHot:             return rules::one_hot(inputs, options);
    case OpCode::Fill:
      rules::require_one_value(*inputs[1], "the filler");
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
    shape_rules::unpack(inputs[0]->shape, op.options, outputs);
  } else if (op.code == OpCode::Split) {
    shape_rules::split(inputs[1]->shape, *inputs[0], outputs);
  } else if (op.code == OpCode::SplitV) {
    shape_rules::split_by_sizes(inputs, outputs);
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

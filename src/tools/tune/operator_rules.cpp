// The rules of plain operators, which take one text at a time, and the choice of a node's rule.
#include <bit>
#include <map>

#include "device/base/error.h"
#include "device/graph/operands.h"
#include "tools/tune/rules.h"

namespace textlite::tune {
namespace {

/// Where the element at `index` of `whole` comes from, in a tensor that is broadcast to it.
int64_t broadcast_source(const Shape& whole, const Shape& part, int64_t index) {
  int64_t source = 0;
  int64_t stride = 1;
  for (int axis = -1; axis >= -part.rank(); --axis) {
    if (part[axis] > 1) source += index % whole[axis] * stride;
    index /= whole[axis];
    stride *= part[axis];
  }
  return source;
}

int64_t last_size(const Shape& shape) { return shape.rank() == 0 ? 1 : shape[-1]; }

/// ADD, SUB and MUL.
void arithmetic_backward(Tape& tape, TapeStep& step) {
  const kernels::ElementwiseKernels& math = kernels::elementwise();
  const Node& node = step.node;
  for (const int side : {0, 1}) {
    const TensorId id = node.inputs[side];
    const TensorId other = node.inputs[1 - side];
    for (int text = 0; tape.needs_gradient(id) && text < tape.texts(); ++text) {
      const Shape& whole = tape.shape(step.output(), text);
      const int64_t width = last_size(whole);
      const float* const gradient = tape.gradient(step.output(), text);
      const float* const factors = tape.floats(other, text);
      float* const own = tape.gradient(id, text);
      const bool is_wide = last_size(tape.shape(id, text)) == width;
      for (int64_t start = 0, end = whole.count(); start < end; start += width) {
        float* const to = own + broadcast_source(whole, tape.shape(id, text), start);
        const float* const by = factors + broadcast_source(whole, tape.shape(other, text), start);
        if (node.code == OpCode::Mul && last_size(tape.shape(other, text)) == width) {
          if (is_wide) math.add_product(gradient + start, by, to, width);
          if (!is_wide) *to += math.dot(gradient + start, by, width);
          continue;
        }
        const float factor = node.code == OpCode::Mul                ? *by
                             : node.code == OpCode::Sub && side == 1 ? -1.0F
                                                                     : 1.0F;
        if (is_wide) math.add_scaled(gradient + start, factor, to, width);
        if (!is_wide) *to += factor * math.sum(gradient + start, width);
      }
    }
  }
}

/// Functions of one value, and SOFTMAX.
void function_backward(Tape& tape, TapeStep& step) {
  const Node& node = step.node;
  for (int text = 0; text < tape.texts(); ++text) {
    const Shape& shape = tape.shape(step.output(), text);
    const int64_t count = shape.count();
    const float* const out = tape.floats(step.output(), text);
    float* const gradient = tape.gradient(step.output(), text);
    const auto scale_by = [&](auto slope_at_output) {
      for (int64_t i = 0; i < count; ++i) gradient[i] *= slope_at_output(out[i]);
    };
    if (node.code == OpCode::Relu) scale_by([](float y) { return static_cast<float>(y > 0); });
    if (node.code == OpCode::Tanh) scale_by([](float y) { return 1 - y * y; });
    if (node.code == OpCode::Logistic) scale_by([](float y) { return y * (1 - y); });
    if (node.code == OpCode::Rsqrt) scale_by([](float y) { return -0.5F * y * y * y; });
    if (node.code == OpCode::Gelu) {
      gelu_backward(node.options.approximate ? kernels::Unary::GeluTanh : kernels::Unary::Gelu,
                    tape.floats(node.inputs[0], text), out, gradient, count);
    }
    for (int64_t start = 0; node.code == OpCode::Softmax && start < count; start += shape[-1])
      softmax_backward(out + start, gradient + start, shape[-1]);
    kernels::elementwise().add_scaled(gradient, node.code == OpCode::Softmax ? node.options.beta : 1,
                                      tape.gradient(node.inputs[0], text), count);
  }
}

void unit_length_backward(Tape& tape, TapeStep& step) {
  const kernels::ElementwiseKernels& math = kernels::elementwise();
  const TensorId input = step.node.inputs[0];
  for (int text = 0; text < tape.texts(); ++text) {
    const Shape& shape = tape.shape(input, text);
    const int64_t width = shape[-1];
    for (int64_t start = 0; start < shape.count(); start += width) {
      const float* const out = tape.floats(step.output(), text) + start;
      const float length = math.dot(tape.floats(input, text) + start, out, width);
      if (length == 0) continue;
      float* const gradient = tape.gradient(step.output(), text) + start;
      math.add_scaled(out, -math.dot(gradient, out, width), gradient, width);
      math.add_scaled(gradient, 1 / length, tape.gradient(input, text) + start, width);
    }
  }
}

/// SUM, MEAN and REDUCE_MAX, along one axis.
void reduction_backward(Tape& tape, TapeStep& step) {
  const Node& node = step.node;
  for (int text = 0; text < tape.texts(); ++text) {
    const Shape& shape = tape.shape(node.inputs[0], text);
    const int axis = resolve_axis(tape.view(node.inputs[1], text), shape.rank());
    const int64_t inner = shape.count(axis + 1, shape.rank());
    const float factor = node.code == OpCode::Mean ? 1 / static_cast<float>(shape[axis]) : 1;
    const float* const in = tape.floats(node.inputs[0], text);
    const float* const out = tape.floats(step.output(), text);
    float* const gradient = tape.gradient(step.output(), text);
    float* const own = tape.gradient(node.inputs[0], text);
    for (int64_t row = 0, rows = shape.count(0, axis + 1); row < rows; ++row) {
      const int64_t from = row / shape[axis] * inner;
      if (node.code != OpCode::ReduceMax) {
        kernels::elementwise().add_scaled(gradient + from, factor, own + row * inner, inner);
        continue;
      }
      for (int64_t i = 0; i < inner; ++i) {  // the first of equals takes it all
        if (in[row * inner + i] == out[from + i])
          own[row * inner + i] += std::exchange(gradient[from + i], 0);
      }
    }
  }
}

/// Operators that only move values. Running one on its inputs' positions shows where each value came from.
void movement_backward(Tape& tape, TapeStep& step) {
  // A position is written as the bits of a normal float, which any copy keeps. Padding is 0.
  constexpr int64_t kFirstPosition = 0x00800000;
  std::vector<TensorId> moved;
  for (const TensorId id : step.node.inputs) {
    if (tape.graph().tensors[id].type == DType::Float32 && std::ranges::count(moved, id) == 0)
      moved.push_back(id);
  }
  for (int text = 0; text < tape.texts(); ++text) {
    std::map<TensorId, int64_t> starts;
    int64_t total = 0;
    for (const TensorId id : moved) starts[id] = std::exchange(total, total + tape.shape(id, text).count());
    float* const positions = tape.scratch(0, total);
    for (int64_t i = 0; i < total; ++i)
      positions[i] = std::bit_cast<float>(static_cast<int32_t>(kFirstPosition + i));
    const TensorView& sources = tape.run_kernel(step, [&](TensorId id) {
      TensorView view = tape.view(id, text);
      if (starts.contains(id)) view.data = positions + starts.at(id);
      return view;
    });

    const float* const gradient = tape.gradient(step.output(), text);
    const std::span<const float> found = sources.as<float>();
    for (const TensorId id : moved) {
      if (!tape.needs_gradient(id)) continue;
      float* const own = tape.gradient(id, text);
      const int64_t first = kFirstPosition + starts.at(id);
      const int64_t count = tape.shape(id, text).count();
      for (size_t i = 0; i < found.size(); ++i) {
        const int64_t position = std::bit_cast<int32_t>(found[i]) - first;
        if (position >= 0 && position < count) own[position] += gradient[i];
      }
    }
  }
}

void lookup_backward(Tape& tape, TapeStep& step) {
  const TensorId table = step.node.inputs[1];
  Parameter* const parameter = tape.parameter(table);
  const bool is_sparse = parameter != nullptr && parameter->row_width > 0;
  for (int text = 0; text < tape.texts(); ++text) {
    const Shape& shape = tape.shape(table, text);
    const int64_t width = shape.count(1, shape.rank());
    const float* gradient = tape.gradient(step.output(), text);
    const TensorView ids = tape.view(step.node.inputs[0], text);
    for (const int32_t id : ids.as<int32_t>()) {
      float* const row = is_sparse ? parameter->gradient_of_row(id) : tape.gradient(table, text) + id * width;
      kernels::elementwise().add_scaled(gradient, 1, row, width);
      gradient += width;
    }
  }
}

void batch_matmul_backward(Tape& tape, TapeStep& step) {
  using kernels::MatrixView;
  const Node& node = step.node;
  const bool is_transposed[] = {node.options.transpose_left, node.options.transpose_right};
  const auto batch_of = [](const Shape& shape) { return Shape(std::span(shape.begin(), shape.end() - 2)); };
  for (int text = 0; text < tape.texts(); ++text) {
    const Shape& whole = tape.shape(step.output(), text);
    const Shape batch = batch_of(whole);
    for (int64_t index = 0; index < batch.count(); ++index) {
      const MatrixView gradient = MatrixView::row_major(
          tape.gradient(step.output(), text) + index * whole[-2] * whole[-1], whole[-2], whole[-1]);
      int64_t starts[2];
      MatrixView operands[2];
      for (const int side : {0, 1}) {
        const Shape& shape = tape.shape(node.inputs[side], text);
        starts[side] = broadcast_source(batch, batch_of(shape), index) * shape[-2] * shape[-1];
        operands[side] =
            MatrixView::row_major(tape.floats(node.inputs[side], text) + starts[side], shape[-2], shape[-1]);
        if (is_transposed[side]) operands[side] = operands[side].transposed();
      }
      for (const int side : {0, 1}) {
        if (!tape.needs_gradient(node.inputs[side])) continue;
        MatrixView left = side == 0 ? gradient : operands[0].transposed();
        MatrixView right = side == 0 ? operands[1].transposed() : gradient;
        if (is_transposed[side]) left = std::exchange(right, left.transposed()).transposed();
        kernels::gemm_on_one_thread(kernels::active_kernels().float_gemm, left, right,
                                    tape.gradient(node.inputs[side], text) + starts[side], right.columns,
                                    kernels::Accumulate::Yes, tape.scratch(0, kernels::kGemmScratch));
      }
    }
  }
}

/// Along the tokens alone, which are an image's rows.
void depthwise_backward(Tape& tape, TapeStep& step) {
  const TensorId input = step.node.inputs[0];
  const TensorId filter = step.node.inputs[1];
  for (int text = 0; text < tape.texts(); ++text) {
    const Shape& shape = tape.shape(input, text);
    const Shape& taps = tape.shape(filter, text);
    if (shape[2] != 1 || taps[2] != 1 || tape.shape(step.output(), text) != shape)
      fail(ErrorCode::Unsupported, "only convolutions along a text can be tuned; give --frozen");
    const WindowAxis window = window_over(shape, taps[1], 1, step.node.options).height;
    const int64_t width = shape[3];
    for (int64_t row = 0; row < shape.count(0, 2); ++row) {
      const int64_t token = row % shape[1];
      const float* const gradient = tape.gradient(step.output(), text) + row * width;
      for (int64_t tap = window.first_tap(token); tap < window.end_tap(token); ++tap) {
        const int64_t source = (row - token + window.position(token, tap)) * width;
        const auto add_product = kernels::elementwise().add_product;
        if (tape.needs_gradient(input))
          add_product(gradient, tape.floats(filter, text) + tap * width, tape.gradient(input, text) + source,
                      width);
        if (tape.needs_gradient(filter))
          add_product(gradient, tape.floats(input, text) + source, tape.gradient(filter, text) + tap * width,
                      width);
      }
    }
  }
}

Pass* operator_rule(const Tape& tape, const Node& node) {
  if (node.is_alias()) return movement_backward;
  switch (node.code) {
    case OpCode::Add:
    case OpCode::Sub:
    case OpCode::Mul:
      return arithmetic_backward;
    case OpCode::Gelu:
    case OpCode::Logistic:
    case OpCode::Relu:
    case OpCode::Rsqrt:
    case OpCode::Softmax:
    case OpCode::Tanh:
      return function_backward;
    case OpCode::L2Normalization:
      return unit_length_backward;
    case OpCode::Mean:
    case OpCode::ReduceMax:
    case OpCode::Sum:
      return reduction_backward;
    case OpCode::Concatenation:
    case OpCode::Gather:
    case OpCode::Pad:
    case OpCode::StridedSlice:
    case OpCode::Transpose:
      return movement_backward;
    case OpCode::EmbeddingLookup:
      return tape.graph().tensors[node.inputs[0]].type == DType::Int32 ? lookup_backward : nullptr;
    case OpCode::BatchMatmul:
      return batch_matmul_backward;
    case OpCode::DepthwiseConv2d:
      return depthwise_backward;
    default:
      return nullptr;
  }
}

}  // namespace

GradientRule find_rule(const Tape& tape, const Node& node) {
  const Activation activation = node.options.activation;
  if (node.kind == NodeKind::Plain)
    return {activation == Activation::None ? operator_rule(tape, node) : nullptr};
  if (tape.is_shared(node.inputs[0])) return {};
  if (node.kind == NodeKind::Attention) return {attention_backward, attention_forward};
  const auto is_weight = [&](TensorId id) {
    return id == kNoTensor || (tape.is_shared(id) && tape.needs_gradient(id));
  };
  if (!is_weight(node.inputs[1]) || !is_weight(node.input(2))) return {};
  if (node.kind == NodeKind::LayerNorm) return {layer_norm_backward, layer_norm_forward};
  const bool is_dense = node.code == OpCode::FullyConnected &&
                        (node.options.keep_dims || tape.shape(node.inputs[0], 0).rank() == 2) &&
                        (activation == Activation::None || activation == Activation::Relu);
  return is_dense ? GradientRule{linear_backward, linear_forward} : GradientRule();
}

}  // namespace textlite::tune

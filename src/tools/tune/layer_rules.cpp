// Dense layers and layer norms, on the rows of all texts as one matrix.
#include <array>
#include <cmath>

#include "device/base/error.h"
#include "tools/tune/rules.h"

namespace textlite::tune {
namespace {

using kernels::Binary;
using kernels::MatrixView;

/// Work is cut by size, never by the number of threads, so that sums keep one order.
constexpr int64_t kRowsInPart = 32;

template <typename Body>
void for_each_row(Tape& tape, int64_t rows, Body body) {
  tape.threads().for_each(kernels::divide_up(rows, kRowsInPart), [&](int64_t part, int thread) {
    for (int64_t row = part * kRowsInPart; row < std::min(rows, (part + 1) * kRowsInPart); ++row)
      body(row, thread);
  });
}

/// A sum over rows that `for_each_row` may add to.
class RowSum {
 public:
  RowSum(int64_t rows, int64_t width)
      : width_(width), parts_(kernels::divide_up(rows, kRowsInPart) * width) {}

  float* for_row(int64_t row) { return &parts_[row / kRowsInPart * width_]; }
  void add_to_gradient(Tape& tape, TensorId id) const {
    for (size_t first = 0; tape.needs_gradient(id) && first < parts_.size(); first += width_)
      kernels::elementwise().add_scaled(&parts_[first], 1, tape.gradient(id), width_);
  }

 private:
  int64_t width_;
  std::vector<float> parts_;
};

struct LinearOperands {
  LinearOperands(const Tape& tape, const Node& node)
      : weights(MatrixView::row_major(tape.floats(node.weights(0)), tape.shape(node.weights(0), 0)[0],
                                      tape.shape(node.weights(0), 0)[1])),
        input(MatrixView::row_major(tape.floats(node.inputs[0]), tape.count(node.inputs[0]) / weights.columns,
                                    weights.columns)) {}

  MatrixView weights;
  MatrixView input;
};

/// Where a row of the output starts in a residual, which all texts share if it is a constant.
int64_t residual_start(const Tape& tape, TensorId residual, int64_t start) {
  return tape.is_shared(residual) ? start % tape.shape(residual, 0).count() : start;
}

}  // namespace

void gelu_backward(kernels::Unary form, const float* in, const float* out, float* gradient, size_t count) {
  constexpr size_t kPart = 512;
  const kernels::ElementwiseKernels& math = kernels::elementwise();
  std::array<std::array<float, kPart>, 3> work;
  float* const squares = work[0].data();
  float* const slopes = work[1].data();
  float* const other = work[2].data();
  for (; count > 0; in += kPart, out += kPart, gradient += kPart) {
    const size_t part = std::min(count, kPart);
    math.unary(kernels::Unary::Square, in, squares, part);
    if (form == kernels::Unary::Gelu) {
      // The slope is Φ(x) + x φ(x). Φ(x) is out / x, which the small terms turn into a half near 0.
      constexpr float kSmall = 1e-6F;
      combine_with(Binary::Mul, squares, -0.5F, other, part);
      math.unary(kernels::Unary::Exp, other, other, part);
      combine_rows(Binary::Mul, other, in, other, part);
      std::fill_n(slopes, part, kSmall / 2);
      math.add_product(out, in, slopes, part);
      combine_with(Binary::Add, squares, kSmall, squares, part);
      combine_rows(Binary::Div, slopes, squares, slopes, part);
      math.add_scaled(other, 0.39894228F, slopes, part);
    } else {
      // out = x sigmoid(a x + b x³)
      constexpr float kLinear = 2 * 0.797884561F;
      constexpr float kCubic = kLinear * 0.044715F;
      for (size_t i = 0; i < part; ++i) other[i] = in[i] * (kLinear + kCubic * squares[i]);
      math.unary(kernels::Unary::Logistic, other, other, part);
      for (size_t i = 0; i < part; ++i)
        slopes[i] = other[i] + out[i] * (1 - other[i]) * (kLinear + 3 * kCubic * squares[i]);
    }
    combine_rows(Binary::Mul, gradient, slopes, gradient, part);
    if ((count -= part) == 0) break;
  }
}

void linear_forward(Tape& tape, TapeStep& step) {
  const Node& node = step.node;
  const LinearOperands layer(tape, node);
  const int64_t width = layer.weights.rows;
  const TensorId residual = node.residual(0);
  float* const out = tape.allocate_output(step, node.inputs[0], static_cast<int32_t>(width));
  const int64_t count = tape.count(step.output());
  if (count != layer.input.rows * width ||
      (residual != kNoTensor && !tape.is_shared(residual) && tape.count(residual) != count)) {
    fail(ErrorCode::Damaged, "the operands of '{}' do not fit together",
         tape.graph().tensors[step.output()].name);
  }
  float* const sums = node.function ? step.saved.reserve(count) : out;
  tape.multiplier().multiply(layer.input, layer.weights.transposed(), sums, kernels::Accumulate::No);

  const float* const bias = node.bias(0) == kNoTensor ? nullptr : tape.floats(node.bias(0));
  const float* const added = residual == kNoTensor ? nullptr : tape.floats(residual);
  for_each_row(tape, layer.input.rows, [&](int64_t row, int) {
    float* const own = sums + row * width;
    if (bias != nullptr) combine_rows(Binary::Add, own, bias, own, width);
    if (added != nullptr) {
      if (const float* factors = tape.dropout_factors(step, row))
        combine_rows(Binary::Mul, own, factors, own, width);
      combine_rows(Binary::Add, own, added + residual_start(tape, residual, row * width), own, width);
    }
    if (node.function) kernels::elementwise().unary(*node.function, own, out + row * width, width);
    if (node.options.activation == Activation::Relu) combine_with(Binary::Maximum, own, 0, own, width);
  });
}

void linear_backward(Tape& tape, TapeStep& step) {
  const Node& node = step.node;
  const LinearOperands layer(tape, node);
  const int64_t width = layer.weights.rows;
  const int64_t rows = layer.input.rows;
  const TensorId residual = node.residual(0);
  const float* const out = tape.floats(step.output());
  float* const gradient = tape.gradient(step.output());

  if (node.options.activation == Activation::Relu) {
    for (int64_t i = 0; i < rows * width; ++i) gradient[i] *= static_cast<float>(out[i] > 0);
  }
  for (int text = 0; tape.needs_gradient(residual) && text < tape.texts(); ++text) {
    kernels::elementwise().add_scaled(tape.gradient(step.output(), text), 1, tape.gradient(residual, text),
                                      tape.shape(residual, text).count());
  }
  RowSum bias(rows, width);
  for_each_row(tape, rows, [&](int64_t row, int) {
    const int64_t start = row * width;
    float* const own = gradient + start;
    if (node.function) gelu_backward(*node.function, step.saved.floats() + start, out + start, own, width);
    if (const float* factors = residual == kNoTensor ? nullptr : tape.dropout_factors(step, row))
      combine_rows(Binary::Mul, own, factors, own, width);
    kernels::elementwise().add_scaled(own, 1, bias.for_row(row), width);
  });
  bias.add_to_gradient(tape, node.bias(0));

  const MatrixView sums = MatrixView::row_major(gradient, rows, width);
  tape.multiplier().multiply(sums.transposed(), layer.input, tape.gradient(node.weights(0)),
                             kernels::Accumulate::Yes);
  if (!tape.needs_gradient(node.inputs[0])) return;
  const auto [input_gradient, accumulate] = tape.gradient_to_write(node.inputs[0]);
  tape.multiplier().multiply(sums, layer.weights, input_gradient, accumulate);
}

void layer_norm_forward(Tape& tape, TapeStep& step) {
  const Node& node = step.node;
  const int64_t width = tape.shape(node.inputs[1], 0).count();
  const float* const in = tape.floats(node.inputs[0]);
  const float* const scale = tape.floats(node.inputs[1]);
  const float* const shift = node.input(2) == kNoTensor ? nullptr : tape.floats(node.inputs[2]);
  float* const out = tape.allocate_output(step, node.inputs[0], tape.shape(node.inputs[0], 0)[-1]);
  for_each_row(tape, tape.count(node.inputs[0]) / width, [&](int64_t row, int) {
    kernels::elementwise().layer_norm(in + row * width, scale, shift, node.epsilon, out + row * width, width,
                                      1);
  });
}

void layer_norm_backward(Tape& tape, TapeStep& step) {
  const Node& node = step.node;
  const kernels::ElementwiseKernels& math = kernels::elementwise();
  const int64_t width = tape.shape(node.inputs[1], 0).count();
  const int64_t rows = tape.count(node.inputs[0]) / width;
  const float share = 1 / static_cast<float>(width);
  const float* const in = tape.floats(node.inputs[0]);
  const float* const scale = tape.floats(node.inputs[1]);
  float* const gradient = tape.gradient(step.output());
  float* const input_gradient = tape.needs_gradient(node.inputs[0]) ? tape.gradient(node.inputs[0]) : nullptr;
  RowSum scales(rows, width);
  RowSum shifts(rows, width);
  for_each_row(tape, rows, [&](int64_t row, int thread) {
    float* const own = gradient + row * width;
    float* const standard = tape.scratch(thread, width);
    combine_with(Binary::Sub, in + row * width, math.sum(in + row * width, width) * share, standard, width);
    const float inverse_deviation = 1 / std::sqrt(math.dot(standard, standard, width) * share + node.epsilon);
    combine_with(Binary::Mul, standard, inverse_deviation, standard, width);
    math.add_product(own, standard, scales.for_row(row), width);
    math.add_scaled(own, 1, shifts.for_row(row), width);
    if (input_gradient == nullptr) return;

    // Standardizing takes out whatever would change the row's mean or its variance.
    combine_rows(Binary::Mul, own, scale, own, width);
    const float along = math.dot(own, standard, width) * share;
    combine_with(Binary::Sub, own, math.sum(own, width) * share, own, width);
    math.add_scaled(standard, -along, own, width);
    math.add_scaled(own, inverse_deviation, input_gradient + row * width, width);
  });
  scales.add_to_gradient(tape, node.inputs[1]);
  shifts.add_to_gradient(tape, node.input(2));
}

}  // namespace textlite::tune

#include <algorithm>
#include <cmath>
#include <vector>

#include "device/base/error.h"
#include "device/graph/operands.h"
#include "device/runtime/operators/factory.h"
#include "device/runtime/operators/number_format.h"

// Depthwise convolutions and pools: a window slides over an image, and each channel stays on its own.
//
// Quantized forms work on their stored integers, held in floats. Sums of 8-bit products are exact there, so
// the results are those of integer arithmetic.

namespace textlite::operators {
namespace {

/// The part of the window that lies inside the image, at one output pixel.
struct Patch {
  const Window& window;
  const float* image;
  int64_t channels;
  int64_t y;
  int64_t x;

  /// Calls `visit(pixel, tap)` for each pixel under the window. Taps are numbered row by row.
  template <typename Visit>
  void for_each_tap(const Visit& visit) const {
    const auto& [height, width] = window;
    const int64_t first_column = width.first_tap(x);
    const int64_t end_column = width.end_tap(x);
    for (int64_t row = height.first_tap(y), end_row = height.end_tap(y); row < end_row; ++row) {
      for (int64_t column = first_column; column < end_column; ++column) {
        const int64_t pixel = height.position(y, row) * width.input + width.position(x, column);
        visit(image + pixel * channels, row * width.filter + column);
      }
    }
  }
};

NumberFormat without_scale(const Tensor& tensor) {
  return NumberFormat(tensor.type, {1, NumberFormat(tensor).affine.zero_point});
}

/// How results, in steps of the output's scale, become the output.
struct SlidingOutput {
  NumberFormat storage;
  ClampRange bounds;

  SlidingOutput(const Tensor& tensor, Activation activation)
      : storage(without_scale(tensor)), bounds(clamp_range_of(activation)) {
    const float scale = NumberFormat(tensor).affine.scale;
    bounds = {std::round(bounds.low / scale), std::round(bounds.high / scale)};
  }
};

/// The floats that `slide` needs to work in: a row of the output for each thread.
int64_t sliding_buffer_size(Frame& frame) {
  return frame.output_shape(0).count(2, 4) * frame.threads().threads();
}

/// Calls `compute(patch, result)` for each pixel of one output image, and stores the results.
void slide(Frame& frame, const Window& window, const float* image, int64_t batch, const SlidingOutput& output,
           float* buffers, FunctionRef<void(const Patch&, float*)> compute) {
  const int64_t channels = frame.output_shape(0)[3];
  const int64_t row_size = window.width.output * channels;
  void* const out = frame.output_data(0);
  frame.threads().for_each(window.height.output, [&](int64_t y, int thread) {
    const int64_t first = (batch * window.height.output + y) * row_size;
    float* const row = output.storage.destination(out, first, buffers + thread * row_size);
    for (int64_t x = 0; x < window.width.output; ++x)
      compute({window, image, channels, y, x}, row + x * channels);
    if (output.bounds.clamps())
      kernels::elementwise().clamp(row, output.bounds.low, output.bounds.high, row, row_size);
    output.storage.store(row, out, first, row_size);
  });
}

/// Rounds an image to 256 levels, as LiteRT does before it meets int8 weights. Returns the size of a step.
float round_to_int8_steps(const float* in, float* out, size_t count) {
  float low = 0;
  float high = 0;
  kernels::elementwise().widen_range(in, count, low, high);
  const float scale = high > low ? (high - low) / 255 : 1;
  const float lowest = std::round(low / scale);
  const float inverse = 1 / scale;
  std::transform(in, in + count, out, [=](float value) {
    return std::min(std::max(std::rint(value * inverse), lowest), lowest + 255);
  });
  return scale;
}

/// Repeats each value `times` over, in place: `values` has room for the result.
void repeat_each(float* values, int64_t count, int64_t times) {
  for (int64_t index = count - 1; index >= 0; --index) {
    const float value = values[index];
    std::fill_n(values + index * times, times, value);
  }
}

class DepthwiseConvolution {
 public:
  DepthwiseConvolution(const Graph& graph, const Operator& op)
      : input_(without_scale(input_of(graph, op, 0))), output_(output_of(graph, op), op.options.activation) {
    const Tensor& in = input_of(graph, op, 0);
    require_type(in, {DType::Float32, DType::Int8, DType::UInt8, DType::Int16});
    require_same_type(in, output_of(graph, op));
    const bool is_float = in.type == DType::Float32;
    const bool has_bias = op.input(2) != kNoTensor;
    if (has_bias && is_float) require_type(input_of(graph, op, 2), {DType::Float32});
    if (has_bias && !is_float) require_type(input_of(graph, op, 2), {DType::Int32, DType::Int64});
    if (is_float && input_of(graph, op, 1).type == DType::Float32) return;
    is_dynamic_ = is_float;
    read_weight_scales(graph, op);
  }

  void operator()(Frame& frame) const {
    if (frame.output_shape(0).count() == 0) return;
    for (int64_t batch = 0; batch < frame.output_shape(0)[0]; ++batch) run_image(frame, batch);
  }

 private:
  void read_weight_scales(const Graph& graph, const Operator& op) {
    const Tensor& filter = input_of(graph, op, 1);
    const ScaleTable scales(graph, filter);
    if (!filter.is_constant() || filter.shape.rank() != 4 || (scales.size() > 1 && scales.axis() != 3)) {
      fail(ErrorCode::Unsupported,
           "the quantized filter '{}' must be a constant with its scales along axis 3", filter.name);
    }
    filter_ = NumberFormat(filter.type, {1, scales.affine(0).zero_point});
    const float input_scale = NumberFormat(input_of(graph, op, 0)).affine.scale;
    const float output_scale = NumberFormat(output_of(graph, op)).affine.scale;
    for (int32_t channel = 0; channel < filter.shape[3]; ++channel) {
      multipliers_.push_back(input_scale * scales.affine(channel).scale / output_scale);
    }
  }

  void run_image(Frame& frame, int64_t batch) const {
    const TensorView& in = frame.input(0);
    const TensorView& filter = frame.input(1);
    const int64_t channels = filter.shape[3];
    const int64_t repeats = channels / in.shape[3];
    const int64_t image_size = in.shape.count(1, 4);
    const int64_t filter_size = filter.shape.count();
    float* const bias =
        frame.scratch<float>(2 * channels + filter_size + image_size * repeats + sliding_buffer_size(frame));
    float* const multipliers = bias + channels;
    float* const filter_buffer = multipliers + channels;
    float* const image_buffer = filter_buffer + filter_size;
    float* const row_buffers = image_buffer + image_size * repeats;

    std::fill_n(bias, channels, 0.0F);
    if (frame.node().input(2) != kNoTensor)
      NumberFormat(frame.input(2).type).load_into(frame.input(2).data, 0, channels, bias);
    const float* const weights = filter_.load(filter.data, 0, filter_size, filter_buffer);
    const float* image = input_.load(in.data, batch * image_size, image_size, image_buffer);
    const float input_step = is_dynamic_ ? round_to_int8_steps(image, image_buffer, image_size) : 1;
    if (is_dynamic_) image = image_buffer;
    std::ranges::transform(multipliers_, multipliers,
                           [=](float multiplier) { return multiplier * input_step; });
    if (repeats > 1) {
      if (image != image_buffer) std::copy_n(image, image_size, image_buffer);
      repeat_each(image_buffer, image_size, repeats);
      image = image_buffer;
    }

    const kernels::ElementwiseKernels& simd = kernels::elementwise();
    const Window window = window_over(in.shape, filter.shape[1], filter.shape[2], frame.node().options);
    slide(frame, window, image, batch, output_, row_buffers, [&](const Patch& patch, float* sums) {
      const auto apply = [&](kernels::Binary op, const float* operand) {
        simd.binary(op, kernels::Broadcast::None, sums, operand, sums, channels);
      };
      std::fill_n(sums, channels, 0.0F);
      patch.for_each_tap([&](const float* pixel, int64_t tap) {
        simd.add_product(pixel, weights + tap * channels, sums, channels);
      });
      if (!is_dynamic_) apply(kernels::Binary::Add, bias);
      if (!multipliers_.empty()) apply(kernels::Binary::Mul, multipliers);
      if (is_dynamic_) apply(kernels::Binary::Add, bias);
    });
  }

  NumberFormat input_;
  NumberFormat filter_{DType::Float32};
  SlidingOutput output_;
  /// Float input with quantized weights. Its bias is real, where a static one is in the units of the sums.
  bool is_dynamic_ = false;
  /// For each channel, from sums to steps of the output. Empty for float weights.
  std::vector<float> multipliers_;
};

/// There is always one pixel at least under the window.
void pool_patch(const Patch& patch, bool averages, const NumberFormat& input, float* result) {
  const kernels::Binary op = averages ? kernels::Binary::Add : kernels::Binary::Maximum;
  const kernels::ElementwiseKernels& simd = kernels::elementwise();
  int64_t pixels = 0;
  patch.for_each_tap([&](const float* pixel, int64_t /*tap*/) {
    if (pixels++ == 0) {
      std::copy_n(pixel, patch.channels, result);
    } else {
      simd.binary(op, kernels::Broadcast::None, result, pixel, result, patch.channels);
    }
  });
  if (!averages) return;
  const auto divisor = static_cast<float>(pixels);
  combine(OpCode::Div, kernels::Broadcast::Right, result, &divisor, result, patch.channels);
  if (!is_quantized(input.type)) return;
  // Ties are common here, and LiteRT rounds them away from the stored value 0.
  const auto zero_point = static_cast<float>(input.affine.zero_point);
  for (float& value : std::span(result, patch.channels)) value = std::round(value + zero_point) - zero_point;
}

}  // namespace

Kernel make_depthwise_convolution(const Graph& graph, const Operator& op) {
  return DepthwiseConvolution(graph, op);
}

Kernel make_pool(const Graph& graph, const Operator& op) {
  const Tensor& in_tensor = input_of(graph, op, 0);
  const Tensor& out_tensor = output_of(graph, op);
  require_type(in_tensor, {DType::Float32, DType::Int8, DType::UInt8, DType::Int16});
  require_same_type(in_tensor, out_tensor);
  // A pool does not rescale: its input is read with the output's zero point.
  const SlidingOutput output(out_tensor, op.options.activation);
  return [output](Frame& frame) {
    const Options& options = frame.node().options;
    if (frame.output_shape(0).count() == 0) return;
    const TensorView& in = frame.input(0);
    const Window window = window_over(in.shape, options.filter_height, options.filter_width, options);
    const int64_t image_size = in.shape.count(1, 4);
    const int64_t converted_size = in.type == DType::Float32 ? 0 : image_size;
    float* const buffer = frame.scratch<float>(converted_size + sliding_buffer_size(frame));
    const auto pool = [&](const Patch& patch, float* result) {
      pool_patch(patch, frame.node().code == OpCode::AveragePool2d, output.storage, result);
    };
    for (int64_t batch = 0; batch < in.shape[0]; ++batch) {
      const float* image = output.storage.load(in.data, batch * image_size, image_size, buffer);
      slide(frame, window, image, batch, output, buffer + converted_size, pool);
    }
  };
}

}  // namespace textlite::operators

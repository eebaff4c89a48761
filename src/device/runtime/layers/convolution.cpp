// CONV_2D as a GEMM, by im2col: each output pixel's window is gathered into a row.
#include <cstring>

#include "device/base/error.h"
#include "device/graph/operands.h"
#include "device/kernels/gemm.h"
#include "device/runtime/layers/linear.h"
#include "device/runtime/layers/make_kernel.h"

namespace textlite {
namespace {

/// One image, and the channels of it that one group reads.
struct WindowSource {
  const uint8_t* pixels;
  NumberFormat format;
  const Window& window;
  size_t pixel_bytes;
  size_t group_bytes;

  void operator()(int64_t output_pixel, void* row) const {
    const int64_t y = output_pixel / window.width.output;
    const int64_t x = output_pixel % window.width.output;
    const int64_t first_tap = window.width.first_tap(x);
    const int64_t end_tap = window.width.end_tap(x);
    const size_t line_bytes = window.width.filter * group_bytes;
    // A zero point is 0 in every type wider than a byte.
    const int zero = format.affine.zero_point & 0xFF;

    auto* line = static_cast<uint8_t*>(row);
    for (int64_t tap_y = 0; tap_y < window.height.filter; ++tap_y, line += line_bytes) {
      const int64_t source_y = window.height.position(y, tap_y);
      const bool inside = source_y >= 0 && source_y < window.height.input && first_tap < end_tap;
      if (!inside || end_tap - first_tap < window.width.filter) std::memset(line, zero, line_bytes);
      if (!inside) continue;
      const int64_t run = window.width.dilation == 1 && group_bytes == pixel_bytes ? end_tap - first_tap : 1;
      for (int64_t tap = first_tap; tap < end_tap; tap += run) {
        const int64_t source = source_y * window.width.input + window.width.position(x, tap);
        std::memcpy(line + tap * group_bytes, pixels + source * pixel_bytes, run * group_bytes);
      }
    }
  }
};

class Convolution : LinearKernel {
 public:
  Convolution(const Graph& graph, const Node& node, WeightCache& store)
      : LinearKernel(node),
        input_format_(NumberFormat::of_activation(graph.tensors[node.inputs[0]])),
        output_format_(NumberFormat::of_activation(graph.tensors[node.outputs[0]])),
        multipliers_(requantization_of(graph, node, 0)) {
    const Shape& image = graph.tensors[node.inputs[0]].shape;
    const Shape& filter = graph.tensors[node.weights(0)].shape;
    if (image.rank() != 4 || filter.rank() != 4 || filter.count() == 0 || image[3] < filter[3] ||
        filter[0] % (image[3] / filter[3]) != 0) {
      fail(ErrorCode::Damaged, "the filter {} does not fit the image {}", filter.to_string(),
           image.to_string());
    }
    const bool unscaled = !multipliers_.empty();
    if (unscaled) input_format_.affine.scale = 1;
    const int32_t groups = image[3] / filter[3];
    for (int32_t group = 0; group < groups; ++group) {
      groups_.push_back(
          store.get(graph, {node.inputs[0], node.weights(0), node.bias(0), group, groups, unscaled}));
    }
  }

  void operator()(Frame& frame) const {
    const TensorView& images = frame.input(0);
    const Shape& filter = frame.input(1).shape;
    const float* const residual = size_output(frame);
    if (images.shape[3] != filter[3] * std::ssize(groups_)) {
      fail(ErrorCode::BadInput, "it takes {} channels, but got {}", filter[3] * groups_.size(),
           images.shape[3]);
    }
    const Window window = window_over(images.shape, filter[1], filter[2], op_.options);
    for (int64_t image = 0; image < images.shape[0] && frame.output_shape(0).count() > 0; ++image) {
      convolve(frame, window, image, residual);
    }
  }

 private:
  void convolve(Frame& frame, const Window& window, int64_t image, const float* residual) const {
    const Shape& shape = frame.input(0).shape;
    const int64_t values = shape.count(1, 4);
    const int64_t columns = frame.output_shape(0)[-1];
    const bool quantizes = input_format_.is_float() && groups_[0]->is_integer();
    const bool pointwise = window.height.filter == 1 && window.width.filter == 1 && groups_.size() == 1 &&
                           window.height.stride == 1 && window.width.stride == 1;

    LinearInput input{.format = quantizes ? NumberFormat{DType::Int8} : input_format_,
                      .rows = window.height.output * window.width.output};
    LinearOutput output{
        .weights = groups_[0].get(), .format = output_format_, .stride = static_cast<size_t>(columns)};
    const size_t image_bytes = quantizes ? kernels::round_up(values, kernels::kCacheLine) : 0;
    auto* const scratch =
        frame.scratch(image_bytes + linear_scratch_bytes(input, {&output, 1}, frame.threads().threads()));

    const uint8_t* pixels = frame.in<uint8_t>(0) + image * values * input_format_.size();
    if (quantizes) {  // LiteRT gives the whole image one scale
      const auto* const real = reinterpret_cast<const float*>(pixels);
      input.format.affine = dynamic_quantization(kernels::elementwise(), real, values, RowRange::Asymmetric);
      input.format.store(real, scratch, 0, values);
      pixels = scratch;
    }

    const size_t pixel_bytes = shape[3] * input.format.size();
    const size_t group_bytes = pixel_bytes / groups_.size();
    for (size_t group = 0; group < groups_.size(); ++group) {
      const WindowSource source{pixels + group * group_bytes, input.format, window, pixel_bytes, group_bytes};
      input.data = pointwise ? pixels : nullptr;
      input.gather = source;
      const int64_t start = image * input.rows * columns + group * groups_[group]->columns();
      output.weights = groups_[group].get();
      output.data = frame.out<uint8_t>() + start * output_format_.size();
      output.residual = residual ? residual + start : nullptr;
      if (!multipliers_.empty()) output.multipliers = &multipliers_[start % columns];
      run_linear(input, {&output, 1}, activation_, frame.threads(), scratch + image_bytes);
    }
  }

  NumberFormat input_format_;
  NumberFormat output_format_;
  std::vector<float> multipliers_;
  std::vector<SharedWeights> groups_;
};

}  // namespace

Kernel make_convolution(const Graph& graph, const Node& node, WeightCache& weights) {
  return Convolution(graph, node, weights);
}

}  // namespace textlite

// A float 3x3 convolution by Winograd's F(2x2, 3x3), which takes 16 products for 2x2 output pixels, not 36.
//
// Along one axis, four inputs d and three taps g give two outputs y:
//
//     m0 = (d0 - d2) g0                    y0 = m0 + m1 + m2
//     m1 = (d1 + d2) (g0 + g1 + g2) / 2    y1 = m1 - m2 - m3
//     m2 = (d2 - d1) (g0 - g1 + g2) / 2
//     m3 = (d1 - d3) g2
//
// Doing so along both axes makes 4x4 points. Summed over the channels, each point is one matrix product,
// with a row for each patch of 2x2 output pixels.
#include <algorithm>
#include <array>

#include "device/base/error.h"
#include "device/graph/operands.h"
#include "device/kernels/gemm.h"
#include "device/runtime/layers/linear.h"
#include "device/runtime/layers/make_kernel.h"

namespace textlite {
namespace {

using kernels::Binary;
using kernels::divide_up;

constexpr int kPoints = 4;
constexpr int kTaps = 3;

/// One of the four points along an axis: the two inputs that it joins, and its factor for each tap.
struct WinogradPoint {
  int left;
  Binary join;
  int right;
  std::array<float, kTaps> tap_factors;
};
constexpr std::array<WinogradPoint, kPoints> kWinogradPoints{{{0, Binary::Sub, 2, {1, 0, 0}},
                                                              {1, Binary::Add, 2, {0.5, 0.5, 0.5}},
                                                              {2, Binary::Sub, 1, {0.5, -0.5, 0.5}},
                                                              {1, Binary::Sub, 3, {0, 0, 1}}}};

/// Enough rows to pay for reading the weights, and few enough for the cache.
constexpr int64_t kPatchesInBand = 60;

void join_rows(Binary op, const float* left, const float* right, float* out, int64_t count) {
  kernels::elementwise().binary(op, kernels::Broadcast::None, left, right, out, count);
}

/// Turns four blocks m, `stride` apart, into y0 in the place of m0 and y1 in the place of m1.
void fold_points(float* m, int64_t stride, int64_t count) {
  join_rows(Binary::Add, m, m + stride, m, count);
  join_rows(Binary::Add, m, m + 2 * stride, m, count);
  join_rows(Binary::Sub, m + stride, m + 2 * stride, m + stride, count);
  join_rows(Binary::Sub, m + stride, m + 3 * stride, m + stride, count);
}

/// Some whole rows of one image's patches, and the memory for their steps.
struct PatchBand {
  const Window& window;
  int64_t channels;
  int64_t columns;
  int64_t first_row = 0;
  int64_t rows = 0;
  /// [rows][line], joined vertically for one point; and a line of zeros for the padding.
  float* lines = nullptr;
  float* zeros = nullptr;
  /// [point down][point across][patches][columns]
  float* products = nullptr;

  int64_t patches_across() const { return divide_up(window.width.output, 2); }
  int64_t patches() const { return rows * patches_across(); }
  /// With the padding on both sides.
  int64_t line_size() const { return (2 * patches_across() + 2) * channels; }
  int64_t point_size() const { return patches() * columns; }
  float* point(int64_t down, int64_t across) const {
    return products + (down * kPoints + across) * point_size();
  }
};

class WinogradConvolution : LinearKernel {
 public:
  WinogradConvolution(const Graph& graph, const Node& node, WeightCache& store) : LinearKernel(node) {
    for (int down = 0; down < kPoints; ++down) {
      for (int across = 0; across < kPoints; ++across) {
        // This point is added once to each of the four outputs.
        const TensorId bias = down == 1 && across == 1 ? node.bias(0) : kNoTensor;
        LayerOperands operands{node.inputs[0], node.weights(0), bias};
        for (const float vertical : kWinogradPoints[down].tap_factors) {
          for (const float horizontal : kWinogradPoints[across].tap_factors) {
            operands.tap_factors.push_back(vertical * horizontal);
          }
        }
        weights_[down][across] = store.get(graph, operands);
      }
    }
  }

  void operator()(Frame& frame) const {
    const Shape& images = frame.input(0).shape;
    const float* const residual = size_output(frame);
    const kernels::PackedWeights& weights = *weights_[0][0];
    if (images[3] != weights.depth()) {
      fail(ErrorCode::BadInput, "it takes {} channels, but got {}", weights.depth(), images[3]);
    }
    if (frame.output_shape(0).count() == 0) return;

    const Window window = window_over(images, kTaps, kTaps, op_.options);
    PatchBand band{window, weights.depth(), weights.columns()};
    const int64_t rows = divide_up(window.height.output, 2);
    const int64_t bands = divide_up(rows, divide_up(kPatchesInBand, band.patches_across()));
    band.rows = divide_up(rows, bands);
    void* const linear_scratch = lay_out(frame, band);
    for (int64_t image = 0; image < images[0]; ++image) {
      for (int64_t index = 0; index < bands; ++index) {
        band.first_row = kernels::part_start(rows, bands, index);
        band.rows = kernels::part_start(rows, bands, index + 1) - band.first_row;
        multiply(band, frame.in<float>(0) + image * images.count(1, 4), frame.threads(), linear_scratch);
        write_pixels(band, frame, image, residual);
      }
    }
  }

 private:
  /// Gives the largest band its memory, and returns that of the matrix products.
  void* lay_out(Frame& frame, PatchBand& band) const {
    const int64_t lines_size = (band.rows + 1) * band.line_size();
    const int64_t floats = lines_size + band.point_size() * kPoints * kPoints;
    const int64_t bytes = kernels::round_up(floats * int64_t{sizeof(float)}, kernels::kCacheLine);
    const LinearOutput output{.weights = weights_[0][0].get()};
    const uint64_t linear_bytes =
        linear_scratch_bytes({.rows = band.patches()}, {&output, 1}, frame.threads().threads());
    auto* const scratch = frame.scratch(bytes + linear_bytes);
    band.zeros = reinterpret_cast<float*>(scratch);
    band.lines = band.zeros + band.line_size();
    band.products = band.zeros + lines_size;
    std::fill_n(band.zeros, lines_size, 0.0F);
    return scratch + bytes;
  }

  /// The padding at each line's ends is never written, and so stays zero.
  static void join_lines(const PatchBand& band, const float* image, const WinogradPoint& point) {
    const auto& [height, width] = band.window;
    const int64_t size = width.input * band.channels;
    for (int64_t row = 0; row < band.rows; ++row) {
      const auto source = [&, y = height.position(2 * (band.first_row + row), 0),
                           end = height.input](int tap) {
        return y + tap >= 0 && y + tap < end ? image + (y + tap) * size : band.zeros;
      };
      float* const line = band.lines + row * band.line_size() + width.padding_before * band.channels;
      join_rows(point.join, source(point.left), source(point.right), line, size);
    }
  }

  void multiply(const PatchBand& band, const float* image, ThreadPool& threads, void* scratch) const {
    for (int down = 0; down < kPoints; ++down) {
      join_lines(band, image, kWinogradPoints[down]);
      for (int across = 0; across < kPoints; ++across) {
        const auto join_pixels = [&, &point = kWinogradPoints[across]](int64_t patch, void* row) {
          const float* const pixels = band.lines + patch / band.patches_across() * band.line_size() +
                                      patch % band.patches_across() * 2 * band.channels;
          join_rows(point.join, pixels + point.left * band.channels, pixels + point.right * band.channels,
                    static_cast<float*>(row), band.channels);
        };
        const LinearOutput output{.weights = weights_[down][across].get(),
                                  .data = band.point(down, across),
                                  .stride = static_cast<size_t>(band.columns)};
        run_linear({.rows = band.patches(), .gather = join_pixels}, {&output, 1}, {}, threads, scratch);
      }
      fold_points(band.point(down, 0), band.point_size(), band.point_size());
    }
    fold_points(band.products, kPoints * band.point_size(), 2 * band.point_size());
  }

  /// An odd width or height leaves half of the last patches unused.
  void write_pixels(const PatchBand& band, Frame& frame, int64_t image, const float* residual) const {
    const auto& [height, width] = band.window;
    const int64_t size = width.output * band.columns;
    for (int64_t y = 2 * band.first_row; y < std::min(2 * (band.first_row + band.rows), height.output); ++y) {
      const int64_t start = (image * height.output + y) * size;
      float* const line = frame.out<float>() + start;
      for (int64_t x = 0; x < width.output; ++x) {
        const int64_t patch = (y / 2 - band.first_row) * band.patches_across() + x / 2;
        std::copy_n(band.point(y % 2, x % 2) + patch * band.columns, band.columns, line + x * band.columns);
      }
      if (residual) join_rows(Binary::Add, line, residual + start, line, size);
      activation_.apply(kernels::elementwise(), line, size);
    }
  }

  std::array<std::array<SharedWeights, kPoints>, kPoints> weights_;
};

}  // namespace

bool suits_winograd(const Graph& graph, const Node& node) {
  // With fewer channels the extra sums cost more than is saved, and with fewer pixels the larger weights do.
  constexpr int32_t kFewestChannels = 32;
  constexpr int64_t kFewestPixels = 100;
  const Tensor& image = graph.tensors[node.inputs[0]];
  const Tensor& filter = graph.tensors[node.weights(0)];
  const Options& options = node.options;
  return image.type == DType::Float32 && filter.type == DType::Float32 &&
         graph.tensors[node.outputs[0]].type == DType::Float32 && image.shape.rank() == 4 &&
         filter.shape.rank() == 4 && filter.shape[1] == kTaps && filter.shape[2] == kTaps &&
         filter.shape[3] == image.shape[3] && std::min(filter.shape[0], filter.shape[3]) >= kFewestChannels &&
         image.shape.count(1, 3) >= kFewestPixels && options.stride_height == 1 &&
         options.stride_width == 1 && options.dilation_height == 1 && options.dilation_width == 1;
}

Kernel make_winograd(const Graph& graph, const Node& node, WeightCache& weights) {
  return WinogradConvolution(graph, node, weights);
}

}  // namespace textlite

#include "device/tasks/image.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "device/base/error.h"

// Resizing filters one axis and then the other, in fixed point, rounding to bytes after each pass. Only the
// pixels inside the crop are computed, so that a very long and thin picture costs no more than a square one.

namespace textlite {
namespace {

constexpr int kWeightBits = 22;

double sinc(double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x); }

/// How far from its centre a filter reaches, in pixels, when the size does not change.
double filter_radius(ResizeFilter filter) {
  constexpr std::array kRadii = {0.5, 3.0, 1.0, 2.0, 0.5, 1.0};  // in the order of ResizeFilter
  return kRadii.at(static_cast<size_t>(filter));
}

double filter_weight(ResizeFilter filter, double offset) {
  if (filter == ResizeFilter::Box) return offset > -0.5 && offset <= 0.5 ? 1 : 0;
  const double x = std::abs(offset);
  if (x >= filter_radius(filter)) return 0;
  switch (filter) {
    case ResizeFilter::Lanczos:
      return sinc(x) * sinc(x / 3);
    case ResizeFilter::Hamming:
      return sinc(x) * (0.54F + 0.46F * std::cos(std::numbers::pi * x));
    case ResizeFilter::Bicubic:  // the Catmull-Rom spline
      return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : -0.5 * (((x - 5) * x + 8) * x - 4);
    default:
      return 1 - x;
  }
}

/// One resized pixel is the weighted sum of the source pixels from `first` on.
struct Taps {
  int64_t first = 0;
  std::vector<int32_t> weights;
};

Taps taps_of_pixel(int64_t pixel, int64_t source_size, int64_t resized_size, ResizeFilter filter) {
  if (pixel < 0 || pixel >= resized_size) return {};  // a crop that overhangs is black there
  const double scale = static_cast<double>(source_size) / resized_size;
  const double centre = (pixel + 0.5) * scale;
  if (filter == ResizeFilter::Nearest)
    return {std::min<int64_t>(centre, source_size - 1), {1 << kWeightBits}};

  // Shrinking widens the filter, so that every source pixel counts.
  const double stretch = std::max(scale, 1.0);
  const double radius = filter_radius(filter) * stretch;
  Taps taps{.first = std::max<int64_t>(std::lround(centre - radius), 0)};
  const int64_t end = std::min<int64_t>(std::lround(centre + radius), source_size);

  std::vector<double> weights;
  double total = 0;
  for (int64_t source = taps.first; source < end; ++source) {
    total += weights.emplace_back(filter_weight(filter, (source - centre + 0.5) * (1 / stretch)));
  }
  for (const double weight : weights) {
    taps.weights.push_back(total == 0 ? 0 : std::lround(weight / total * (1 << kWeightBits)));
  }
  return taps;
}

/// The taps of the `kept` pixels in the middle of a resized line.
std::vector<Taps> taps_of_line(int64_t source_size, int64_t resized_size, int64_t kept, ResizeFilter filter) {
  const int64_t margin = (resized_size - kept) >> 1;
  std::vector<Taps> line;
  line.reserve(kept);
  for (int64_t pixel = 0; pixel < kept; ++pixel) {
    line.push_back(taps_of_pixel(margin + pixel, source_size, resized_size, filter));
  }
  return line;
}

uint8_t apply_taps(const Taps& taps, const std::vector<uint8_t>& values, int64_t start, int64_t stride) {
  int64_t sum = 1 << (kWeightBits - 1);
  for (int64_t tap = 0; tap < std::ssize(taps.weights); ++tap) {
    sum += int64_t{taps.weights[tap]} * values[start + (taps.first + tap) * stride];
  }
  return std::clamp<int64_t>(sum >> kWeightBits, 0, UINT8_MAX);
}

/// One direction of the picture: the taps of each resized pixel, and the bytes from one pixel to the next.
struct ResizeAxis {
  std::vector<Taps> taps;
  int64_t source_stride = 0;
  int64_t result_stride = 0;
};

void filter_both_axes(const Image& source, const ResizeAxis& first, const ResizeAxis& second, Image& result) {
  int64_t first_line = INT64_MAX;
  int64_t end_line = 0;
  for (const Taps& taps : second.taps) {
    first_line = std::min(first_line, taps.first);
    end_line = std::max(end_line, taps.first + std::ssize(taps.weights));
  }

  // For one pixel of the first axis and one channel: its value on each source line that the second pass
  // reads.
  std::vector<uint8_t> between(std::max<int64_t>(end_line - first_line, 0));
  for (int64_t along = 0; along < std::ssize(first.taps); ++along) {
    for (int channel = 0; channel < Image::kChannels; ++channel) {
      for (int64_t line = first_line; line < end_line; ++line) {
        between[line - first_line] = apply_taps(first.taps[along], source.pixels,
                                                line * second.source_stride + channel, first.source_stride);
      }
      for (int64_t across = 0; across < std::ssize(second.taps); ++across) {
        result.pixels[along * first.result_stride + across * second.result_stride + channel] =
            apply_taps(second.taps[across], between, -first_line, 1);
      }
    }
  }
}

/// The width and height before cropping.
std::array<int64_t, 2> resized_size(const Image& image, int64_t shortest_edge, int32_t width,
                                    int32_t height) {
  if (shortest_edge == 0) return {width, height};
  if (image.width <= image.height) return {shortest_edge, shortest_edge * image.height / image.width};
  return {shortest_edge * image.width / image.height, shortest_edge};
}

}  // namespace

Image fit_image(const Image& image, const ImageSteps& steps, int32_t width, int32_t height) {
  constexpr int64_t kChannels = Image::kChannels;
  if (image.width <= 0 || image.height <= 0 ||
      image.pixels.size() != uint64_t{kChannels} * image.width * image.height) {
    fail(ErrorCode::BadInput, "the model needs a picture, with three bytes for each pixel");
  }
  const auto [resized_width, resized_height] = resized_size(image, steps.shortest_edge, width, height);
  const ResizeAxis horizontal{taps_of_line(image.width, resized_width, width, steps.filter), kChannels,
                              kChannels};
  const ResizeAxis vertical{taps_of_line(image.height, resized_height, height, steps.filter),
                            image.width * kChannels, width * kChannels};

  // The order shows in the rounding. Pillow 13 starts with the height where that loses far more pixels.
  const bool vertical_first =
      image.height - resized_height > std::max<int64_t>(2 * (image.width - resized_width), 0);
  Image result{width, height, std::vector<uint8_t>(kChannels * width * height)};
  filter_both_axes(image, vertical_first ? vertical : horizontal, vertical_first ? horizontal : vertical,
                   result);
  return result;
}

}  // namespace textlite

#include "tasks/image.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/error.h"

// Resizing filters the rows and then the columns, in fixed point, rounding to bytes after each pass. Only the
// pixels inside the crop are computed, so that a very long and thin picture costs no more than a square one.

namespace textlite {
namespace {

constexpr int kWeightBits = 22;

double sinc(double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x); }

/// How far from its centre a filter reaches, in pixels, when the size does not change.
double filter_radius(ResizeFilter filter) {
  switch (filter) {
    case ResizeFilter::Lanczos:
      return 3;
    case ResizeFilter::Bicubic:
      return 2;
    case ResizeFilter::Bilinear:
    case ResizeFilter::Hamming:
      return 1;
    default:
      return 0.5;
  }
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
  Taps taps{.first = std::max<int64_t>(centre - radius + 0.5, 0)};
  const int64_t end = std::min<int64_t>(centre + radius + 0.5, source_size);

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
      image.pixels.size() != size_t{kChannels} * image.width * image.height) {
    fail(ErrorCode::BadInput, "the model needs a picture, with three bytes for each pixel");
  }
  const auto [resized_width, resized_height] = resized_size(image, steps.shortest_edge, width, height);
  const std::vector<Taps> columns = taps_of_line(image.width, resized_width, width, steps.filter);
  const std::vector<Taps> rows = taps_of_line(image.height, resized_height, height, steps.filter);

  int64_t first_row = image.height;
  int64_t end_row = 0;
  for (const Taps& taps : rows) {
    first_row = std::min(first_row, taps.first);
    end_row = std::max(end_row, taps.first + std::ssize(taps.weights));
  }

  std::vector<uint8_t> narrowed;
  for (int64_t row = first_row; row < end_row; ++row) {
    for (const Taps& taps : columns) {
      for (int channel = 0; channel < kChannels; ++channel) {
        narrowed.push_back(
            apply_taps(taps, image.pixels, row * image.width * kChannels + channel, kChannels));
      }
    }
  }

  Image result{width, height};
  const int64_t row_bytes = width * kChannels;
  for (const Taps& taps : rows) {
    for (int64_t byte = 0; byte < row_bytes; ++byte) {
      result.pixels.push_back(apply_taps(taps, narrowed, byte - first_row * row_bytes, row_bytes));
    }
  }
  return result;
}

}  // namespace textlite

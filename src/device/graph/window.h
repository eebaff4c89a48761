#pragma once

#include <cstdint>

#include "device/graph/options.h"
#include "device/graph/shape.h"

namespace textlite {

/// How a convolution's or pool's window slides along one axis of an image.
struct WindowAxis {
  int64_t input = 0;
  int64_t filter = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t output = 0;
  int64_t padding_before = 0;

  /// The input position that `tap` of the filter reads for an output position. It may lie in the padding.
  int64_t position(int64_t output_position, int64_t tap) const {
    return output_position * stride - padding_before + tap * dilation;
  }

  /// The taps that fall inside the input are those from `first_tap` up to `end_tap`. There may be none.
  int64_t first_tap(int64_t output_position) const;
  int64_t end_tap(int64_t output_position) const;
};

struct Window {
  WindowAxis height;
  WindowAxis width;
};

/// `image` is [batch, height, width, channels]. Throws if a filter size, stride or dilation is not positive.
Window window_over(const Shape& image, int32_t filter_height, int32_t filter_width, const Options& options);

}  // namespace textlite

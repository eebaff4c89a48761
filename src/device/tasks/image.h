#pragma once

#include <cstdint>
#include <vector>

#include "device/tasks/manifest.h"

namespace textlite {

/// Red, green and blue for each pixel, row by row from the top.
struct Image {
  static constexpr int kChannels = 3;

  int32_t width = 0;
  int32_t height = 0;
  std::vector<uint8_t> pixels;
};

/// Resizes and crops to `width` x `height` as `steps` say, with exactly the pixels that Pillow gives.
Image fit_image(const Image& image, const ImageSteps& steps, int32_t width, int32_t height);

}  // namespace textlite

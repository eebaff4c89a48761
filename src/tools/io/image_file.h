#pragma once

#include <string>

#include "device/tasks/image.h"

namespace textlite::io {

/// Decodes a JPEG or PNG file to RGB. Transparency is dropped, and a photograph is turned upright as its EXIF
/// data asks. Errors name the path.
Image read_image(const std::string& path);

}  // namespace textlite::io

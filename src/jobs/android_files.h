#pragma once

#include <string>

namespace textlite::jobs {

/// Whether the file starts as one of Android's models does. Throws if it cannot be read.
bool is_android_model(const std::string& path);

}  // namespace textlite::jobs

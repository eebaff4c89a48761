#pragma once

#include <string>

namespace textlite::jobs {

/// Whether the path is a file that starts as one of Android's models does.
bool is_android_model(const std::string& path);

}  // namespace textlite::jobs

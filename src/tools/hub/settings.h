#pragma once

#include <string>

namespace textlite::hub {

/// What Hugging Face's environment variables say.
struct Settings {
  std::string endpoint;
  std::string cache_dir;
  std::string token;
  bool offline = false;
  long lookup_timeout_seconds = 0;
  long download_timeout_seconds = 0;

  static Settings from_environment();
};

/// The first line of a file, trimmed; "" if there is no such file.
std::string first_line_of(const std::string& path);

}  // namespace textlite::hub

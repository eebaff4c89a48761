#pragma once

#include <string>

namespace textlite::hub {

/// What Hugging Face's environment variables say.
struct HubSettings {
  std::string endpoint;
  std::string cache_dir;
  /// Empty where there is none, or where it may not be sent.
  std::string token;
  bool withholds_token = false;
  bool offline = false;
  bool uses_symlinks = true;
  long lookup_timeout_seconds = 0;
  long download_timeout_seconds = 0;

  /// A `cache_dir` that is not empty beats the variables.
  static HubSettings from_environment(const std::string& cache_dir);
};

// These give "" if there is no such file.
std::string contents_if_readable(const std::string& path);
std::string first_word_in(const std::string& path);

}  // namespace textlite::hub

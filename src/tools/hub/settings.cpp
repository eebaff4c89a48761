#include "tools/hub/settings.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "device/base/utf8.h"

namespace textlite::hub {
namespace {

constexpr long kDefaultTimeoutSeconds = 10;
constexpr long kMaxTimeoutSeconds = 3600;

std::string variable(const char* name, const std::string& fallback = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

std::string path_variable(const char* name, const std::string& fallback) {
  const std::string path = variable(name, fallback);
  return path == "~" || path.starts_with("~/") ? variable("HOME", ".") + path.substr(1) : path;
}

long timeout_variable(const char* name) {
  const long seconds = std::strtol(variable(name).c_str(), nullptr, 10);
  return seconds > 0 ? std::min(seconds, kMaxTimeoutSeconds) : kDefaultTimeoutSeconds;
}

std::string trimmed_line(std::string text) {
  text.erase(0, text.find_first_not_of(" \t\r\n"));
  return text.substr(0, text.find_first_of(" \t\r\n"));
}

}  // namespace

std::string first_line_of(const std::string& path) {
  std::string line;
  std::ifstream file(path);
  std::getline(file, line);
  return trimmed_line(line);
}

Settings Settings::from_environment() {
  const std::string home = path_variable("HF_HOME", variable("XDG_CACHE_HOME", "~/.cache") + "/huggingface");
  const std::string offline = utf8::fold_case(variable("HF_HUB_OFFLINE", variable("TRANSFORMERS_OFFLINE")));
  Settings settings{
      .endpoint = variable("HF_ENDPOINT", "https://huggingface.co"),
      .cache_dir = path_variable("HF_HUB_CACHE", variable("HUGGINGFACE_HUB_CACHE", home + "/hub")),
      .token = trimmed_line(variable("HF_TOKEN")),
      .offline = offline == "1" || offline == "true" || offline == "yes" || offline == "on",
      .lookup_timeout_seconds = timeout_variable("HF_HUB_ETAG_TIMEOUT"),
      .download_timeout_seconds = timeout_variable("HF_HUB_DOWNLOAD_TIMEOUT")};
  while (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();
  if (settings.token.empty()) settings.token = first_line_of(path_variable("HF_TOKEN_PATH", home + "/token"));
  return settings;
}

}  // namespace textlite::hub

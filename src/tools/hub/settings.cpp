#include "tools/hub/settings.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <sstream>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "tools/io/file_system.h"

namespace textlite::hub {
namespace {

constexpr long kDefaultTimeoutSeconds = 10;
constexpr long kMaxTimeoutSeconds = 3600;
#ifdef _WIN32
constexpr bool kIsWindows = true;
#else
constexpr bool kIsWindows = false;
#endif

std::string variable(const char* name, const std::string& fallback = "") {
  const std::string value = io::environment_variable(name);
  return value.empty() ? fallback : value;
}

bool is_true(const std::string& value) {
  const std::string word = utf8::fold_case(value);
  return word == "1" || word == "true" || word == "yes" || word == "on";
}

/// Expands %NAME%.
void expand_percent_signs(std::string& path) {
  for (size_t start = 0, end = 0; (start = path.find('%', end)) != std::string::npos &&
                                  (end = path.find('%', start + 1)) != std::string::npos;) {
    const std::string value = variable(path.substr(start + 1, end - start - 1).c_str());
    if (!value.empty()) path.replace(start, end + 1 - start, value);
    end = value.empty() ? end + 1 : start + value.size();
  }
}

/// Expands ~, $NAME and ${NAME}, which an env file or a Python string leaves as they are, as Python does.
std::string expanded_path(std::string path) {
  if (path == "~" || path.starts_with("~/") || (kIsWindows && path.starts_with("~\\")))
    path.replace(0, 1, variable(kIsWindows ? "USERPROFILE" : "HOME", "."));
  if (kIsWindows) expand_percent_signs(path);
  for (size_t start = 0; (start = path.find('$', start)) != std::string::npos;) {
    const bool braced = path[start + 1] == '{';
    const size_t first = start + (braced ? 2 : 1);
    size_t end = first;
    while (std::isalnum(static_cast<unsigned char>(path[end])) || path[end] == '_') ++end;
    const std::string value = variable(path.substr(first, end - first).c_str());
    if (!value.empty()) path.replace(start, end + (braced ? 1 : 0) - start, value);
    start += std::max<size_t>(value.size(), 1);
  }
  return path;
}

long timeout_variable(const char* name) {
  const long seconds = std::strtol(variable(name).c_str(), nullptr, 10);
  return seconds > 0 ? std::min(seconds, kMaxTimeoutSeconds) : kDefaultTimeoutSeconds;
}

std::string saved_token(const std::string& home) {
  std::string token;
  std::istringstream(variable("HF_TOKEN", variable("HUGGING_FACE_HUB_TOKEN"))) >> token;
  return token.empty() ? first_word_in(expanded_path(variable("HF_TOKEN_PATH", home + "/token"))) : token;
}

}  // namespace

std::string contents_if_readable(const std::string& path) {
  try {
    const std::unique_ptr<io::InputFile> file = io::InputFile::open(path, path);
    std::string contents;
    std::array<char, 4096> piece;
    while (const size_t count = file->read(piece)) contents.append(piece.data(), count);
    return contents;
  } catch (const Error&) {
    return "";
  }
}

std::string first_word_in(const std::string& path) {
  std::string word;
  std::istringstream(contents_if_readable(path)) >> word;
  return word;
}

HubSettings HubSettings::from_environment(const std::string& cache_dir) {
  const std::string home = variable("HF_HOME", variable("XDG_CACHE_HOME", "~/.cache") + "/huggingface");
  const std::string usual_cache = variable("HF_HUB_CACHE", variable("HUGGINGFACE_HUB_CACHE", home + "/hub"));
  HubSettings settings{.endpoint = variable("HF_ENDPOINT", "https://huggingface.co"),
                       .cache_dir = expanded_path(cache_dir.empty() ? usual_cache : cache_dir),
                       .withholds_token = is_true(variable("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
                       .offline = is_true(variable("HF_HUB_OFFLINE", variable("TRANSFORMERS_OFFLINE"))),
                       .uses_symlinks = !is_true(variable("HF_HUB_DISABLE_SYMLINKS")),
                       .lookup_timeout_seconds = timeout_variable("HF_HUB_ETAG_TIMEOUT"),
                       .download_timeout_seconds = timeout_variable("HF_HUB_DOWNLOAD_TIMEOUT")};
  while (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();
  if (!settings.withholds_token) settings.token = saved_token(home);
  return settings;
}

}  // namespace textlite::hub

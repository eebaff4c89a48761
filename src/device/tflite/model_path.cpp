#include "device/tflite/model_path.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "device/base/error.h"
#include "device/base/mapped_file.h"

namespace textlite {
namespace {

/// OWNER/NAME, where there is no folder OWNER.
bool looks_like_hub_name(const std::string& path) {
  return std::ranges::count(path, '/') == 1 && path.front() != '/' && path.back() != '/' &&
         !path.ends_with(".tflite") && !path_exists(path.substr(0, path.find('/')));
}

}  // namespace

Bytes map_model_file(const std::string& path) {
  if (looks_like_hub_name(path)) {
    fail(ErrorCode::Io, "cannot open {}: {}; to use a model from the hub, export it to a .tflite file first",
         path, std::strerror(ENOENT));
  }
  const std::string inside = path + "/model.tflite";
  return map_file(!path.empty() && path_exists(inside) ? inside : path);
}

}  // namespace textlite

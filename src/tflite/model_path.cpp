#include "tflite/model_path.h"

#include <unistd.h>

#include "base/mapped_file.h"

namespace textlite {

Bytes map_model_file(const std::string& path) {
  const std::string inside = path + "/model.tflite";
  return map_file(!path.empty() && access(inside.c_str(), F_OK) == 0 ? inside : path);
}

}  // namespace textlite

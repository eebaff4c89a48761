// What does not depend on the system. The rest is in os/.
#include "tools/io/file_system.h"

#include "device/tflite/reader.h"
#include "tools/io/paths.h"

namespace textlite::io {

std::error_code make_folders(const std::string& path, std::vector<std::string>* made) {
  if (path.empty() || is_folder(path)) return {};
  if (const std::error_code error = make_folders(folder_of(path), made)) return error;
  const std::error_code error = make_folder(path);
  if (!error && made != nullptr) made->push_back(path);
  return is_folder(path) ? std::error_code() : error;  // another process may have been quicker
}

Bytes read_model_to_rewrite(const std::string& input, [[maybe_unused]] const std::string& output) {
#ifdef _WIN32  // which cannot replace a file that is mapped
  if (is_same_file(output, is_folder(input) ? input + "/model.tflite" : input))
    return Bytes::copy(map_model_file(input).text());
#endif
  return map_model_file(input);
}

}  // namespace textlite::io

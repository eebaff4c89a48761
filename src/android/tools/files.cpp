#include "android/tools/files.h"

#include <sys/stat.h>

#include "android/runtime/layout.h"
#include "device/base/mapped_file.h"

namespace textlite::jobs {

bool is_android_model(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  return android::looks_like_android_model(map_file(path).view());
}

}  // namespace textlite::jobs

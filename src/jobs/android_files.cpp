#include "jobs/android_files.h"

#include "android/layout.h"
#include "base/mapped_file.h"

namespace textlite::jobs {

bool is_android_model(const std::string& path) {
  return android::looks_like_android_model(map_file(path).view());
}

}  // namespace textlite::jobs

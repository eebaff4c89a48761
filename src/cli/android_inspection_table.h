#pragma once

#include "android/tools/inspection.h"

namespace textlite::cli {

void print_android_inspection(const android::AndroidInspection& inspection);

}  // namespace textlite::cli

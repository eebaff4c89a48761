#pragma once

#include "android/runtime/annotator/entity.h"

namespace textlite::android {

/// Empty for Granularity::None.
inline std::string_view name_of(Granularity granularity) {
  constexpr std::string_view kNames[] = {"", "year", "month", "week", "day", "hour", "minute", "second"};
  return kNames[static_cast<int>(granularity)];
}

}  // namespace textlite::android

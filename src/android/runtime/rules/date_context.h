#pragma once

#include <cstdint>
#include <string>

namespace textlite::android {

/// What dates are read against.
struct DateContext {
  /// BCP 47 tags with commas between them. They choose the date rules; the first also says when a week
  /// starts.
  std::string locales = "en";
  /// A name such as "Europe/Paris" or "GMT+02:00". Empty means the system's zone.
  std::string time_zone;
  /// The moment that "tomorrow" counts from, in milliseconds since 1970.
  int64_t reference_time_ms = 0;
};

}  // namespace textlite::android

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "android/runtime/rules/date_context.h"
#include "android/runtime/rules/date_fields.h"

namespace textlite::android {

struct Locale {
  std::string tag;
  std::string language;
  std::string script;
  std::string region;
};

/// Reads "en-US,de" in any letter case, with hyphens or underscores. Throws ErrorCode::BadInput.
std::vector<Locale> parse_locales(const std::string& tags);

/// The Gregorian calendar of a DateContext. One thread at a time.
class Calendar {
 public:
  /// Throws ErrorCode::BadInput for a locale or a time zone that does not exist, or a time out of range.
  explicit Calendar(const DateContext& context);

  /// Throws ErrorCode::BadInput for a time out of range.
  void set_reference_time(int64_t time_ms);

  /// The moment that the fields mean, as Android reckons it, unless it is out of range. With
  /// `prefers_future`, a time of day that has passed is tomorrow's.
  std::optional<int64_t> resolve(const DateFields& fields, bool prefers_future);

  /// To and from ISO 8601: "2019-06-09T15:00:00+02:00". Without an offset, the calendar's zone is meant.
  std::string format(int64_t time_ms);
  std::optional<int64_t> parse(const std::string& text);

 private:
  /// ICU's UCalendar.
  std::unique_ptr<void*, void (*)(void**)> calendar_;
  int64_t reference_time_ms_ = 0;
};

}  // namespace textlite::android

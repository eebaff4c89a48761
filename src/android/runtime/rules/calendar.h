#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "android/runtime/annotator/text.h"

namespace textlite::android {

/// What a text says about a date or a time.
struct DateFields {
  enum class Unit { Year, Month, Week, Weekday, Day, Hour, Minute, Second };

  /// "next week", "in 3 hours", "on Friday"
  struct Shift {
    Unit unit = Unit::Day;
    int32_t steps = 0;
    /// Whether the reference day may be the weekday that is meant.
    bool may_stay = false;
    /// "next week" starts at midnight, but "in 2 weeks" keeps the time of day.
    bool rounds = true;
    /// "today", "tomorrow" and "yesterday" move by days, whatever the unit.
    bool counts_days = false;
  };

  std::optional<int32_t> year, month, day, hour, minute, second;
  /// 1 is Sunday.
  std::optional<int32_t> weekday;
  std::optional<bool> is_afternoon;
  std::optional<Shift> shift;

  bool shifts(Unit unit) const { return shift && shift->unit == unit; }
  Granularity granularity() const;
  bool is_time_of_day() const;
};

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

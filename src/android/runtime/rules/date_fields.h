#pragma once

#include <optional>

#include "android/runtime/annotator/entity.h"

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

}  // namespace textlite::android

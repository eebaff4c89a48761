#include "android/runtime/rules/date_fields.h"

namespace textlite::android {

Granularity DateFields::granularity() const {
  if (second || shifts(Unit::Second)) return Granularity::Second;
  if (minute || shifts(Unit::Minute)) return Granularity::Minute;
  if (hour || shifts(Unit::Hour)) return Granularity::Hour;
  if (day || weekday || shifts(Unit::Day)) return Granularity::Day;
  if (shifts(Unit::Week)) return Granularity::Week;
  if (month || shifts(Unit::Month)) return Granularity::Month;
  return year || shifts(Unit::Year) ? Granularity::Year : Granularity::None;
}

bool DateFields::is_time_of_day() const {
  return !year && !month && !day && !weekday && (!shift || shift->unit >= Unit::Hour);
}

}  // namespace textlite::android

#include "android/runtime/rules/calendar.h"

#include "android/runtime/icu.h"
#include "android/runtime/language/parameters.h"
#include "device/base/error.h"

namespace textlite::android {
namespace {

/// Some 30,000 years either side of 1970. Beyond these, ICU's arithmetic may overflow.
constexpr int64_t kFarthestTimeMs = 1'000'000'000'000'000;
constexpr int32_t kLargestDateField = 1'000'000;

Locale parse_locale(std::string tag) {
  std::ranges::replace(tag, '_', '-');
  UErrorCode status = U_ZERO_ERROR;
  char id[ULOC_FULLNAME_CAPACITY] = {};
  int32_t parsed = 0;
  uloc_forLanguageTag(tag.c_str(), id, sizeof id - 1, &parsed, &status);
  const auto part = [&](int32_t (*get)(const char*, char*, int32_t, UErrorCode*)) {
    char text[ULOC_FULLNAME_CAPACITY] = {};
    get(id, text, sizeof text - 1, &status);
    return std::string(text);
  };
  Locale locale{id, part(uloc_getLanguage), part(uloc_getScript), part(uloc_getCountry)};
  if (U_FAILURE(status) || parsed != tag.size() || locale.language.size() > 3) {
    fail(ErrorCode::BadInput, "'{}' is not a locale; write it as en, en-GB or zh-Hant", tag);
  }
  std::ranges::replace(locale.tag, '_', '-');
  return locale;
}

std::u16string zone_named(const std::string& name) {
  const Text wanted(name);
  std::u16string id(wanted.utf16());
  UErrorCode status = U_ZERO_ERROR;
  char16_t canonical[128];
  ucal_getCanonicalTimeZoneID(id.c_str(), -1, canonical, std::size(canonical), nullptr, &status);
  if (U_SUCCESS(status)) return id;

  status = U_ZERO_ERROR;
  const std::unique_ptr<UEnumeration, decltype(&uenum_close)> zones(ucal_openTimeZones(&status), uenum_close);
  while (const char16_t* zone = uenum_unext(zones.get(), nullptr, &status)) {
    if (u_strcasecmp(zone, id.c_str(), 0) == 0) return zone;
  }
  fail(ErrorCode::BadInput, "'{}' is not a time zone; write it as Europe/Paris, UTC or GMT+02:00", name);
}

/// One walk through the calendar. After an error every step does nothing.
class CalendarWalk {
 public:
  CalendarWalk(UCalendar* calendar, int64_t time_ms) : calendar_(calendar) {
    ucal_setMillis(calendar, static_cast<UDate>(time_ms), &status_);
  }

  int32_t get(UCalendarDateFields field) { return ucal_get(calendar_, field, &status_); }
  void set(UCalendarDateFields field, int32_t value) {
    if (is_sane(value)) ucal_set(calendar_, field, value);
  }
  void add(UCalendarDateFields field, int64_t amount) {
    if (is_sane(amount)) ucal_add(calendar_, field, static_cast<int32_t>(amount), &status_);
  }
  std::optional<int64_t> time_ms() {
    const UDate time = ucal_getMillis(calendar_, &status_);
    if (U_FAILURE(status_) || time < -kFarthestTimeMs || time > kFarthestTimeMs) return std::nullopt;
    return static_cast<int64_t>(time);
  }

  void shift(const DateFields::Shift& shift, int32_t weekday) {
    using Unit = DateFields::Unit;
    switch (shift.counts_days ? Unit::Day : shift.unit) {
      case Unit::Year:
        add(UCAL_YEAR, shift.steps);
        return set(UCAL_DAY_OF_YEAR, 1);
      case Unit::Month:
        add(UCAL_MONTH, shift.steps);
        return set(UCAL_DATE, 1);
      case Unit::Week:
        add(UCAL_DATE, int64_t{7} * shift.steps);
        return set(UCAL_DAY_OF_WEEK, UCAL_SUNDAY);
      case Unit::Weekday:
        return shift_to_weekday(shift, weekday);
      case Unit::Day:
        return add(UCAL_DATE, shift.steps);
      case Unit::Hour:
        return add(UCAL_HOUR_OF_DAY, shift.steps);
      case Unit::Minute:
        return add(UCAL_MINUTE, shift.steps);
      case Unit::Second:
        return add(UCAL_SECOND, shift.steps);
    }
  }

  void set_named_fields(const DateFields& fields) {
    using Unit = DateFields::Unit;
    if (fields.year && !fields.shifts(Unit::Year)) set(UCAL_YEAR, *fields.year);
    if (fields.month && !fields.shifts(Unit::Month)) set(UCAL_MONTH, *fields.month - 1);
    if (fields.day && !fields.shifts(Unit::Day)) set(UCAL_DATE, *fields.day);
    if (fields.hour && !fields.shifts(Unit::Hour)) {
      const bool on_twelve_hour_clock = fields.is_afternoon && *fields.hour <= 12;
      set(UCAL_HOUR_OF_DAY,
          on_twelve_hour_clock ? *fields.hour % 12 + (fields.is_afternoon == true ? 12 : 0) : *fields.hour);
    }
    if (fields.minute && !fields.shifts(Unit::Minute)) set(UCAL_MINUTE, *fields.minute);
    if (fields.second && !fields.shifts(Unit::Second)) set(UCAL_SECOND, *fields.second);
  }

  void round_down(Granularity granularity) {
    get(UCAL_DAY_OF_WEEK);  // settles the fields that were set, so that these do not compete with them
    if (granularity == Granularity::None) return;
    if (granularity == Granularity::Week)
      set(UCAL_DAY_OF_WEEK, ucal_getAttribute(calendar_, UCAL_FIRST_DAY_OF_WEEK));
    if (granularity <= Granularity::Year) set(UCAL_MONTH, UCAL_JANUARY);
    if (granularity <= Granularity::Month) set(UCAL_DATE, 1);
    if (granularity <= Granularity::Day) set(UCAL_HOUR_OF_DAY, 0);
    if (granularity <= Granularity::Hour) set(UCAL_MINUTE, 0);
    if (granularity <= Granularity::Minute) set(UCAL_SECOND, 0);
  }

 private:
  bool is_sane(int64_t value) {
    if (value < -kLargestDateField || value > kLargestDateField) status_ = U_ILLEGAL_ARGUMENT_ERROR;
    return U_SUCCESS(status_);
  }

  void shift_to_weekday(const DateFields::Shift& shift, int32_t weekday) {
    const int direction = shift.steps < 0 ? -1 : 1;
    if (!shift.may_stay) add(UCAL_DATE, direction);
    if (shift.steps == 0) return;
    const int days_to_first = ((weekday - get(UCAL_DAY_OF_WEEK)) * direction + 7) % 7;
    add(UCAL_DATE, direction * days_to_first + 7 * (int64_t{shift.steps} - direction));
  }

  UCalendar* calendar_;
  UErrorCode status_ = U_ZERO_ERROR;
};

/// Whether all of the text has this form. If so, the calendar takes its fields.
bool parse_as(const char16_t* form, std::u16string_view text, UCalendar* calendar) {
  UErrorCode status = U_ZERO_ERROR;
  const std::unique_ptr<UDateFormat, decltype(&udat_close)> format(
      udat_open(UDAT_PATTERN, UDAT_PATTERN, "en_US_POSIX", u"UTC", -1, form, -1, &status), udat_close);
  if (U_FAILURE(status)) return false;
  udat_setLenient(format.get(), false);
  ucal_clear(calendar);
  int32_t parsed = 0;
  udat_parseCalendar(format.get(), calendar, text.data(), static_cast<int32_t>(text.size()), &parsed,
                     &status);
  return U_SUCCESS(status) && parsed == text.size();
}

}  // namespace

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

std::vector<Locale> parse_locales(const std::string& tags) {
  std::vector<Locale> locales;
  for (const std::string_view tag : split_list(tags, ',')) locales.push_back(parse_locale(std::string(tag)));
  return locales;
}

Calendar::Calendar(const DateContext& context) : calendar_(nullptr, ucal_close) {
  set_reference_time(context.reference_time_ms);
  const std::vector<Locale> locales = parse_locales(context.locales);
  const std::string locale = locales.empty() ? "" : locales[0].language + "_" + locales[0].region;
  const std::u16string zone = context.time_zone.empty() ? u"" : zone_named(context.time_zone);
  UErrorCode status = U_ZERO_ERROR;
  calendar_.reset(
      ucal_open(zone.empty() ? nullptr : zone.c_str(), -1, locale.c_str(), UCAL_GREGORIAN, &status));
  if (U_FAILURE(status)) fail(ErrorCode::Unsupported, "ICU has no calendar: {}", u_errorName(status));
}

void Calendar::set_reference_time(int64_t time_ms) {
  if (time_ms < -kFarthestTimeMs || time_ms > kFarthestTimeMs) {
    fail(ErrorCode::BadInput, "the reference time {} is out of range; it counts milliseconds since 1970",
         time_ms);
  }
  reference_time_ms_ = time_ms;
}

std::optional<int64_t> Calendar::resolve(const DateFields& fields, bool prefers_future) {
  CalendarWalk walk(calendar_.get(), reference_time_ms_);
  if (fields.shift) {
    walk.shift(*fields.shift, fields.weekday.value_or(0));
  } else {
    for (const auto field : {UCAL_HOUR_OF_DAY, UCAL_MINUTE, UCAL_SECOND, UCAL_MILLISECOND})
      walk.set(field, 0);
  }
  walk.set_named_fields(fields);
  if (!fields.shift || fields.shift->rounds) walk.round_down(fields.granularity());
  if (prefers_future && fields.is_time_of_day() && walk.time_ms() < reference_time_ms_)
    walk.add(UCAL_DATE, 1);
  return walk.time_ms();
}

std::string Calendar::format(int64_t time_ms) {
  CalendarWalk walk(calendar_.get(), time_ms);
  const int32_t offset_minutes = (walk.get(UCAL_ZONE_OFFSET) + walk.get(UCAL_DST_OFFSET)) / 60'000;
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}{:02}:{:02}", walk.get(UCAL_EXTENDED_YEAR),
                     walk.get(UCAL_MONTH) + 1, walk.get(UCAL_DATE), walk.get(UCAL_HOUR_OF_DAY),
                     walk.get(UCAL_MINUTE), walk.get(UCAL_SECOND), offset_minutes < 0 ? '-' : '+',
                     std::abs(offset_minutes) / 60, std::abs(offset_minutes) % 60);
}

std::optional<int64_t> Calendar::parse(const std::string& text) {
  std::u16string units(Text(text).utf16());
  std::ranges::replace(units, u' ', u'T');
  for (const std::u16string time : {u"'T'HH:mm:ss", u"'T'HH:mm:ss.SSS", u"'T'HH:mm", u""}) {
    for (const char16_t* offset : {u"", u"XXX", u"X"}) {
      // Parsing an offset changes a calendar's zone, so it gets a copy.
      UErrorCode status = U_ZERO_ERROR;
      const decltype(calendar_) copy(ucal_clone(calendar_.get(), &status), ucal_close);
      if (U_FAILURE(status)) return std::nullopt;
      ucal_setAttribute(copy.get(), UCAL_LENIENT, 0);
      if (!parse_as((u"yyyy-MM-dd" + time + offset).c_str(), units, copy.get())) continue;
      const UDate time_ms = ucal_getMillis(copy.get(), &status);
      if (U_SUCCESS(status)) return static_cast<int64_t>(time_ms);
    }
  }
  return std::nullopt;
}

}  // namespace textlite::android

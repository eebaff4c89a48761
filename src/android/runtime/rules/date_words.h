#pragma once

#include <map>
#include <optional>
#include <vector>

#include "android/runtime/rules/date_fields.h"
#include "android/runtime/rules/regexes.h"

namespace textlite::android {

/// What a group of a date's pattern holds.
enum class DatePart {
  Year = 2,
  Month,
  Day,
  Hour,
  Minute,
  Second,
  HalfOfDay,
  Distance,
  Relation,
  Unit,
  Filler,
  OtherFiller,
  NamedTime,  // noon or midnight
};

/// The patterns that tell what the parts of a date mean in each locale: "March", "pm", "twenty".
class DateWords {
 public:
  DateWords() = default;
  DateWords(const std::vector<FlatTable>& words, RegexReader& regexes);

  size_t size() const { return regexes_.size(); }
  /// Null if the locale has no word for that meaning.
  const Regex* find(int32_t meaning, int32_t locale) const;

 private:
  std::vector<Regex> regexes_;
  std::map<std::pair<int32_t, int32_t>, size_t> by_meaning_and_locale_;
};

/// Collects the fields of one date from its parts.
class DateReading {
 public:
  DateReading(const DateWords& words, int32_t locale, Matchers& matchers)
      : words_(words), locale_(locale), matchers_(matchers) {}

  /// False for a part that the locale's words do not explain.
  bool add(DatePart part, const Text& text);
  /// None for a relation, such as "next", without a unit.
  std::optional<DateFields> fields() const;

 private:
  bool says(const Text& text, int32_t meaning) const;
  /// How many meanings after `first` comes the earliest one that the text has, up to `last`.
  std::optional<int32_t> position_among(const Text& text, int32_t first, int32_t last) const;
  std::optional<int32_t> digits(const Text& text) const;
  std::optional<int32_t> number(const Text& text) const;

  bool add_relation(const Text& text);
  bool add_unit(const Text& text);
  bool add_named_time(const Text& text);

  const DateWords& words_;
  int32_t locale_;
  Matchers& matchers_;

  DateFields fields_;
  std::optional<DateFields::Unit> unit_;
  std::optional<int32_t> relation_;
  int32_t distance_ = 0;
};

}  // namespace textlite::android

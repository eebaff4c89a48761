#include "android/runtime/rules/date_rules.h"

#include <set>

#include "device/base/error.h"

namespace textlite::android {
namespace {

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

/// The file's numbers for what a word means.
namespace meaning {
enum : int32_t {
  kMorning = 1,
  kAfternoon,
  kJanuary,
  kDecember = 14,
  kNext,
  kThis,
  kLast,
  kNow,
  kTomorrow,
  kYesterday,
  kAgo,
  kFromNow,
  kDay,
  kWeek,
  kMonth,
  kYear,
  kMonday,
  kSunday = 33,
  kHours = 37,
  kMinutes,
  kSeconds,
  kDigits = 41,
  kZero = 43,
  kTwenty = 63,
  kHundred = 71,
  kThousand,
  kNoon,
  kMidnight,
};
}  // namespace meaning

int32_t value_of_number_word(int32_t word) {
  if (word <= meaning::kTwenty) return word - meaning::kZero;
  return word == meaning::kThousand ? 1000 : 20 + 10 * (word - meaning::kTwenty);
}

/// A word multiplies what stands before it unless it is smaller: "two hundred five" is 2 * 100 + 5.
std::optional<int32_t> value_of_number_words(const std::multimap<int32_t, int32_t>& by_position) {
  int64_t sum = 0;
  int64_t term = -1;  // also Android's value for no word at all
  for (const auto& [position, value] : by_position) {
    if (term > value) sum += term;
    term = term < 0 || term > value ? value : term * value;
    if (sum + term > INT32_MAX) return std::nullopt;
  }
  return static_cast<int32_t>(sum + term);
}

/// Collects the fields of one date from its parts.
class DateReading {
 public:
  DateReading(const DateWords& words, int32_t locale, Matchers& matchers)
      : words_(words), locale_(locale), matchers_(matchers) {}

  /// False for a part that the locale's words do not explain.
  bool add(DatePart part, const Text& text) {
    switch (part) {
      case DatePart::Year:
        fields_.year = digits(text);
        if (fields_.year && *fields_.year < 100) *fields_.year += *fields_.year < 50 ? 2000 : 1900;
        return fields_.year.has_value();
      case DatePart::Month:
        fields_.month = digits(text);
        if (fields_.month) return true;
        fields_.month = position_among(text, meaning::kJanuary, meaning::kDecember).value_or(-1) + 1;
        return fields_.month > 0;
      case DatePart::Day:
        return (fields_.day = digits(text)).has_value();
      case DatePart::Hour:
        return (fields_.hour = digits(text)).has_value();
      case DatePart::Minute:
        return (fields_.minute = number(text)).has_value();
      case DatePart::Second:
        return (fields_.second = digits(text)).has_value();
      case DatePart::HalfOfDay:
        fields_.is_afternoon = !says(text, meaning::kMorning);
        return fields_.is_afternoon == false || says(text, meaning::kAfternoon);
      case DatePart::Distance: {
        const std::optional<int32_t> distance = number(text);
        distance_ = distance.value_or(0);
        return distance.has_value();
      }
      case DatePart::Relation:
        return add_relation(text);
      case DatePart::Unit:
        return add_unit(text);
      case DatePart::NamedTime:
        return add_named_time(text);
      case DatePart::Filler:
      case DatePart::OtherFiller:
        break;
    }
    return true;
  }

  /// None for a relation, such as "next", without a unit.
  std::optional<DateFields> fields() const {
    if (!relation_) return fields_;
    if (!unit_) return std::nullopt;
    const int32_t relation = *relation_;
    const bool gives_distance = relation == meaning::kAgo || relation == meaning::kFromNow;
    const bool goes_back = relation == meaning::kLast || relation == meaning::kYesterday;
    const int32_t one_step = relation == meaning::kNow ? 0 : goes_back ? -1 : 1;
    DateFields fields = fields_;
    fields.shift = {.unit = *unit_,
                    .steps = gives_distance ? distance_ : one_step,
                    .may_stay = relation == meaning::kThis,
                    .rounds = !gives_distance,
                    .counts_days = relation >= meaning::kNow && relation <= meaning::kYesterday};
    return fields;
  }

 private:
  /// Gives `receive` each match of the word with this meaning. False if the locale has no such word.
  bool search(int32_t meaning, const Text& text, Matchers::Reach reach,
              FunctionRef<void(Span)> receive) const {
    const auto word = words_.find({meaning, locale_});
    if (word == words_.end()) return false;
    matchers_.search(*word->second, text, reach,
                     [&](const Match& match) { receive(match.group(0).value_or(Span{})); });
    return true;
  }

  bool says(const Text& text, int32_t meaning) const {
    bool found = false;
    search(meaning, text, Matchers::Reach::First, [&](Span) { found = true; });
    return found;
  }

  /// How many meanings after `first` comes the earliest one that the text has, up to `last`.
  std::optional<int32_t> position_among(const Text& text, int32_t first, int32_t last) const {
    for (int32_t meaning = first; meaning <= last; ++meaning) {
      if (says(text, meaning)) return meaning - first;
    }
    return std::nullopt;
  }

  std::optional<int32_t> digits(const Text& text) const {
    std::optional<int32_t> value;
    search(meaning::kDigits, text, Matchers::Reach::First,
           [&](Span span) { value = value_of_digits(text.code_points(span)); });
    return value;
  }

  std::optional<int32_t> number(const Text& text) const {
    if (const std::optional<int32_t> value = digits(text)) return value;
    std::multimap<int32_t, int32_t> by_position;
    for (int32_t number_word = meaning::kZero; number_word <= meaning::kThousand; ++number_word) {
      const auto add = [&](Span span) { by_position.emplace(span.start, value_of_number_word(number_word)); };
      if (!search(number_word, text, Matchers::Reach::Every, add)) return std::nullopt;
    }
    return value_of_number_words(by_position);
  }

  bool add_relation(const Text& text) {
    constexpr std::pair<int32_t, int32_t> kSteps[] = {
        {meaning::kNow, 0},  {meaning::kYesterday, -1}, {meaning::kTomorrow, 1}, {meaning::kNext, 1},
        {meaning::kThis, 1}, {meaning::kLast, -1},      {meaning::kAgo, -1}};
    for (const auto& [relation, steps] : kSteps) {
      if (!says(text, relation)) continue;
      relation_ = relation;
      distance_ = steps;
      if (relation >= meaning::kNow && relation <= meaning::kYesterday) unit_ = DateFields::Unit::Day;
      return true;
    }
    relation_ = meaning::kFromNow;
    return says(text, meaning::kFromNow);
  }

  bool add_unit(const Text& text) {
    using Unit = DateFields::Unit;
    if (const std::optional<int32_t> after_monday =
            position_among(text, meaning::kMonday, meaning::kSunday)) {
      unit_ = Unit::Weekday;
      fields_.weekday = (*after_monday + 1) % 7 + 1;
      return true;
    }
    constexpr std::pair<int32_t, Unit> kUnits[] = {
        {meaning::kSeconds, Unit::Second}, {meaning::kMinutes, Unit::Minute}, {meaning::kNow, Unit::Day},
        {meaning::kHours, Unit::Hour},     {meaning::kDay, Unit::Day},        {meaning::kTomorrow, Unit::Day},
        {meaning::kYesterday, Unit::Day},  {meaning::kWeek, Unit::Week},      {meaning::kMonth, Unit::Month},
        {meaning::kYear, Unit::Year}};
    const auto* found =
        std::ranges::find_if(kUnits, [&](const auto& entry) { return says(text, entry.first); });
    if (found == std::end(kUnits)) return false;
    unit_ = found->second;
    return true;
  }

  bool add_named_time(const Text& text) {
    const bool is_noon = says(text, meaning::kNoon);
    fields_.hour = is_noon ? 12 : 0;
    fields_.minute = 0;
    fields_.is_afternoon = is_noon;
    return is_noon || says(text, meaning::kMidnight);
  }

  const DateWords& words_;
  int32_t locale_;
  Matchers& matchers_;

  DateFields fields_;
  std::optional<DateFields::Unit> unit_;
  std::optional<int32_t> relation_;
  int32_t distance_ = 0;
};

constexpr size_t kMostDateLocales = 1024;

std::vector<int32_t> locale_numbers(const flatbuffers::Vector<int32_t>* stored) {
  std::vector<int32_t> locales = numbers_of(stored);
  if (locales.size() > kMostDateLocales) {
    fail(ErrorCode::TooLarge, "a date rule has {} locales, over the limit of {}", locales.size(),
         kMostDateLocales);
  }
  return locales;
}

/// "Friday" is this Friday, and "at 7" may be in the morning or in the evening.
std::vector<DateFields> alternatives_of(DateFields fields) {
  if (fields.weekday && (!fields.shift || fields.shift->unit < DateFields::Unit::Weekday)) {
    fields.shift = {.unit = DateFields::Unit::Weekday, .steps = 1, .may_stay = true};
  }
  if (!fields.hour || *fields.hour > 12 || fields.shifts(DateFields::Unit::Hour) || fields.is_afternoon) {
    return {fields};
  }
  std::vector<DateFields> both(2, fields);
  both[0].is_afternoon = false;
  both[1].is_afternoon = true;
  return both;
}

}  // namespace

DateRules::DateRules(const wire::DateOptions& dates, RegexReader& regexes)
    : options_(&dates),
      locales_(texts_of(dates.locales())),
      default_locales_(locale_numbers(dates.default_locales())) {
  for (const wire::DateRuleSet* set : or_empty(dates.rule_sets())) {
    for (const wire::DatePattern* pattern : or_empty(set->patterns())) {
      Rule rule{regexes.read(pattern->text(), pattern->compressed(), "date"), numbers_of(pattern->parts()),
                locale_numbers(set->locales()), set};
      rule.parts.resize(rule.regex.groups);
      rules_.push_back(std::move(rule));
    }
  }
  for (const wire::DateWord* word : or_empty(dates.words())) {
    const auto regex = std::make_shared<const Regex>(regexes.read(word->text(), word->compressed(), "date"));
    for (const int32_t locale : or_empty(word->locales())) words_[{word->meaning(), locale}] = regex;
  }
}

std::vector<DateRules::Choice> DateRules::choose(std::span<const Locale> locales) const {
  std::vector<int32_t> numbers;
  for (const Locale& locale : locales) {
    for (const std::string& name : {locale.tag, "*-" + locale.region,
                                    locale.language + "-" + locale.script + "-*", locale.language + "-*"}) {
      const auto found = std::ranges::find(locales_, name);
      if (found != locales_.end()) numbers.push_back(static_cast<int32_t>(found - locales_.begin()));
    }
  }
  numbers.insert(numbers.end(), default_locales_.begin(), default_locales_.end());

  std::vector<Choice> choices;
  std::set<const Rule*> chosen;
  for (const int32_t number : numbers) {
    for (const Rule& rule : rules_) {
      if (std::ranges::find(rule.locales, number) != rule.locales.end() && chosen.insert(&rule).second) {
        choices.push_back({&rule, number});
      }
    }
  }
  return choices;
}

std::optional<AnnotatedSpan> DateRules::read(const Text& text, const Match& match, const Choice& choice,
                                             Matchers& matchers, Calendar& calendar) const {
  const Rule& rule = *choice.rule;
  DateReading reading(words_, choice.locale, matchers);
  Span hull;
  for (int32_t group = 0; group < rule.parts.size(); ++group) {
    const auto part = static_cast<DatePart>(rule.parts[group]);
    const Span span = match.group(group).value_or(Span{});
    if (part < DatePart::Year || part > DatePart::NamedTime || span.empty()) continue;
    if (!reading.add(part, Text(text.utf8(span)))) return std::nullopt;
    hull = hull.joined(span);
  }
  if (!options_->spans_parts()) hull = match.group(0).value_or(Span{});
  const std::optional<DateFields> fields = reading.fields();
  if (!fields || hull.empty()) return std::nullopt;

  const Granularity granularity = fields->granularity();
  AnnotatedSpan date{hull, granularity >= Granularity::Hour ? "datetime" : "date", rule.set->score(),
                     rule.set->priority(), granularity};
  for (const DateFields& alternative :
       options_->gives_alternatives() ? alternatives_of(*fields) : std::vector{*fields}) {
    const std::optional<int64_t> time = calendar.resolve(alternative, options_->prefers_future());
    if (!time) return std::nullopt;
    date.times.push_back(*time);
  }
  return date;
}

void DateRules::find(const Text& text, AnnotatorMode mode, std::span<const Choice> choices,
                     Matchers& matchers, Calendar& calendar, std::vector<AnnotatedSpan>& found) const {
  const auto reach = mode == AnnotatorMode::Classify ? Matchers::Reach::WholeText : Matchers::Reach::Every;
  std::vector<AnnotatedSpan> dates;
  for (const Choice& choice : choices) {
    const wire::DateRuleSet& set = *choice.rule->set;
    if (!serves_selection(set.uses()) || !Modes{set.modes()}.has(mode)) continue;
    matchers.search(choice.rule->regex, text, reach, [&](const Match& match) {
      if (std::optional<AnnotatedSpan> date = read(text, match, choice, matchers, calendar))
        dates.push_back(std::move(*date));
    });
  }
  std::ranges::stable_sort(dates, std::greater(), [](const AnnotatedSpan& date) { return date.span.size(); });
  for (AnnotatedSpan& date : without_overlaps(std::move(dates))) found.push_back(std::move(date));
}

}  // namespace textlite::android

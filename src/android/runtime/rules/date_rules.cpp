#include "android/runtime/rules/date_rules.h"

#include <set>

#include "device/base/error.h"

namespace textlite::android {
namespace {

namespace date_field {
enum Dates {
  kLocaleNames,
  kRuleSets,
  kWords,
  kSpansParts,
  kDefaultLocales,
  kAlternatives,
  kPrefersFuture = 7
};
enum RuleSet { kPatterns, kLocales, kScore, kPriority, kModes, kUses };
enum Pattern { kText, kParts, kCompressed };
}  // namespace date_field

constexpr size_t kMostDateLocales = 1024;

std::vector<int32_t> locale_numbers(const FlatTable& table, int field) {
  std::vector<int32_t> locales = table.numbers<int32_t>(field);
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

DateRules::DateRules(const FlatTable& dates, RegexReader& regexes)
    : locales_(dates.texts(date_field::kLocaleNames)),
      default_locales_(locale_numbers(dates, date_field::kDefaultLocales)),
      spans_whole_match_(!dates.flag(date_field::kSpansParts, true)),
      gives_alternatives_(dates.flag(date_field::kAlternatives)),
      prefers_future_(dates.flag(date_field::kPrefersFuture)) {
  for (const FlatTable& set : dates.tables(date_field::kRuleSets)) {
    const bool serves_selection = (set.number(date_field::kUses, ~0U) & 1) != 0;
    for (const FlatTable& pattern : set.tables(date_field::kPatterns)) {
      Rule rule{regexes.read(pattern, date_field::kText, date_field::kCompressed, "date"),
                pattern.numbers<int32_t>(date_field::kParts),
                locale_numbers(set, date_field::kLocales),
                {serves_selection ? set.integer(date_field::kModes, Modes::kAll) : 0},
                set.real(date_field::kScore, 1),
                set.real(date_field::kPriority)};
      rule.parts.resize(rule.regex.groups);
      rules_.push_back(std::move(rule));
    }
  }
  words_ = DateWords(dates.tables(date_field::kWords), regexes);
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

std::optional<Entity> DateRules::read(const Text& text, const Match& match, const Choice& choice,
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
  if (spans_whole_match_) hull = match.group(0).value_or(Span{});
  const std::optional<DateFields> fields = reading.fields();
  if (!fields || hull.empty()) return std::nullopt;

  const Granularity granularity = fields->granularity();
  Entity date{hull, granularity >= Granularity::Hour ? "datetime" : "date", rule.score, rule.priority,
              granularity};
  for (const DateFields& alternative :
       gives_alternatives_ ? alternatives_of(*fields) : std::vector{*fields}) {
    const std::optional<int64_t> time = calendar.resolve(alternative, prefers_future_);
    if (!time) return std::nullopt;
    date.times.push_back(*time);
  }
  return date;
}

void DateRules::find(const Text& text, Mode mode, std::span<const Choice> choices, Matchers& matchers,
                     Calendar& calendar, std::vector<Entity>& found) const {
  const auto reach = mode == Mode::Classify ? Matchers::Reach::WholeText : Matchers::Reach::Every;
  std::vector<Entity> dates;
  for (const Choice& choice : choices) {
    if (!choice.rule->modes.has(mode)) continue;
    matchers.search(choice.rule->regex, text, reach, [&](const Match& match) {
      if (std::optional<Entity> date = read(text, match, choice, matchers, calendar))
        dates.push_back(std::move(*date));
    });
  }
  std::ranges::stable_sort(dates, std::greater(), [](const Entity& date) { return date.span.size(); });
  for (Entity& date : without_overlaps(std::move(dates))) found.push_back(std::move(date));
}

}  // namespace textlite::android

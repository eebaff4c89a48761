#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "android/runtime/rules/calendar.h"
#include "android/runtime/rules/regexes.h"

namespace textlite::android {

/// The patterns that tell what the parts of a date mean in each locale: "March", "pm", "twenty".
class DateWords {
 public:
  DateWords() = default;
  DateWords(const wire::DateOptions& dates, RegexReader& regexes);

  /// Null if the locale has no word for that meaning.
  const Regex* find(int32_t meaning, int32_t locale) const;

 private:
  std::vector<Regex> regexes_;
  std::map<std::pair<int32_t, int32_t>, size_t> by_meaning_and_locale_;
};

/// Finds dates and times, and works out their values. Threads may share it.
class DateRules {
 public:
  struct Rule {
    Regex regex;
    std::vector<int32_t> parts;  // a DatePart, or another number, for each group
    std::vector<int32_t> locales;
    Modes modes;
    float score = 1;
    float priority = 0;
  };

  /// A rule, and the locale whose words explain its matches.
  struct Choice {
    const Rule* rule;
    int32_t locale;
  };

  DateRules() = default;
  DateRules(const wire::DateOptions& dates, RegexReader& regexes);

  size_t rule_count() const { return rules_.size(); }
  std::span<const std::string_view> locales() const { return locales_; }

  /// The rules for these locales and then the model's default ones, each once.
  std::vector<Choice> choose(std::span<const Locale> locales) const;

  /// Of dates that overlap, only the longest is added.
  void find(const Text& text, AnnotatorMode mode, std::span<const Choice> choices, Matchers& matchers,
            Calendar& calendar, std::vector<AnnotatedSpan>& found) const;

 private:
  std::optional<AnnotatedSpan> read(const Text& text, const Match& match, const Choice& choice,
                                    Matchers& matchers, Calendar& calendar) const;

  const wire::DateOptions* options_ = nullptr;
  std::vector<std::string_view> locales_;
  std::vector<int32_t> default_locales_;
  std::vector<Rule> rules_;
  DateWords words_;
};

}  // namespace textlite::android

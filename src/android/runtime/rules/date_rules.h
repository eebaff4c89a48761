#pragma once

#include <span>
#include <vector>

#include "android/runtime/rules/calendar.h"
#include "android/runtime/rules/date_words.h"

namespace textlite::android {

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
  DateRules(const FlatTable& dates, RegexReader& regexes);

  size_t rule_count() const { return rules_.size(); }
  size_t word_count() const { return words_.size(); }
  std::span<const std::string_view> locales() const { return locales_; }

  /// The rules for these locales and then the model's default ones, each once.
  std::vector<Choice> choose(std::span<const Locale> locales) const;

  /// Of dates that overlap, only the longest is added.
  void find(const Text& text, Mode mode, std::span<const Choice> choices, Matchers& matchers,
            Calendar& calendar, std::vector<Entity>& found) const;

 private:
  std::optional<Entity> read(const Text& text, const Match& match, const Choice& choice, Matchers& matchers,
                             Calendar& calendar) const;

  std::vector<std::string_view> locales_;
  std::vector<int32_t> default_locales_;
  std::vector<Rule> rules_;
  DateWords words_;
  bool spans_whole_match_ = false;
  bool gives_alternatives_ = false;
  bool prefers_future_ = false;
};

}  // namespace textlite::android

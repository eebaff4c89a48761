#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "android/runtime/rules/calendar.h"
#include "android/runtime/rules/regexes.h"

namespace textlite::android {

/// By meaning and locale, the patterns that tell what the parts of a date mean: "March", "pm", "twenty".
using DateWords = std::map<std::pair<int32_t, int32_t>, std::shared_ptr<const Regex>>;

/// Finds dates and times, and works out their values. Threads may share it.
class DateRules {
 public:
  struct Rule {
    Regex regex;
    std::vector<int32_t> parts;  // a DatePart, or another number, for each group
    std::vector<int32_t> locales;
    const wire::DateRuleSet* set;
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

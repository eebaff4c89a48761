#pragma once

#include <span>
#include <vector>

#include "android/runtime/rules/date_rules.h"
#include "android/runtime/rules/pattern_rule.h"
#include "android/runtime/rules/percentages.h"

namespace textlite::android {

struct RuleSession;

/// All that an annotator finds without its networks. Threads may share it.
class Rules {
 public:
  explicit Rules(const FlatTable& root);

  /// The names of the kinds of rule in this model that are not implemented, and so keep it from loading.
  static std::vector<std::string_view> unimplemented(const FlatTable& root);

  std::span<const PatternRule> patterns() const { return patterns_; }
  const DateRules& dates() const { return dates_; }
  const Percentages& percentages() const { return percentages_; }

  /// Adds every match. For Mode::Classify the text is the selection, and only a match of all of it counts.
  void find(const Text& text, Mode mode, RuleSession& session, std::vector<Entity>& found) const;

 private:
  std::vector<PatternRule> patterns_;
  DateRules dates_;
  Percentages percentages_;
};

/// What one thread needs to run Rules.
struct RuleSession {
  RuleSession(const Rules& rules, const DateContext& context)
      : calendar(context), date_rules(rules.dates().choose(parse_locales(context.locales))) {}

  Matchers matchers;
  Calendar calendar;
  std::vector<DateRules::Choice> date_rules;
};

}  // namespace textlite::android

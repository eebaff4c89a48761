#pragma once

#include <android_annotator_generated.h>

#include <span>
#include <string>
#include <vector>

#include "android/runtime/annotator/text.h"
#include "android/runtime/rules/date_rules.h"
#include "android/runtime/rules/regexes.h"
#include "android/runtime/wire.h"

namespace textlite::android {

/// Finds "15%" and "-2.5 percent", with the model's words for the sign.
class Percentages {
 public:
  explicit Percentages(const wire::NumberOptions& options);

  bool enabled() const { return !signs_.empty(); }
  void find(const Text& text, AnnotatorMode mode, std::vector<AnnotatedSpan>& found) const;

 private:
  std::vector<std::string> signs_;  // sorted
  const wire::NumberOptions* options_;
};

/// A regular expression that finds one kind of entity: e-mail addresses, flights, card numbers.
class PatternRule {
 public:
  PatternRule(const wire::StoredPattern& rule, RegexReader& regexes);

  std::string_view label() const { return regex_.label; }
  void find(const Text& text, AnnotatorMode mode, Matchers& matchers,
            std::vector<AnnotatedSpan>& found) const;

 private:
  Span span_of(const Match& match) const;

  const wire::StoredPattern* rule_;
  Regex regex_;
  std::vector<int32_t> span_groups_;
};

struct RuleSession;

/// All that an annotator finds without its networks. Threads may share it.
class Rules {
 public:
  explicit Rules(const wire::AnnotatorRoot& root);

  /// The names of the kinds of rule in this model that are not implemented, and so keep it from loading.
  static std::vector<std::string_view> unimplemented(const wire::AnnotatorRoot& root);

  std::span<const PatternRule> patterns() const { return patterns_; }
  const DateRules& dates() const { return dates_; }
  const Percentages& percentages() const { return percentages_; }

  /// Adds every match. To classify, the text is the selection, and only a match of all of it counts.
  void find(const Text& text, AnnotatorMode mode, RuleSession& session,
            std::vector<AnnotatedSpan>& found) const;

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

#include "android/runtime/rules/rules.h"

#include "android/runtime/annotator/file.h"
#include "device/base/error.h"

namespace textlite::android {

std::vector<std::string_view> Rules::unimplemented(const FlatTable& root) {
  const std::pair<bool, std::string_view> kinds[] = {
      {root.has(annotator_file::kDateGrammar), "date grammar"},
      {root.has(annotator_file::kGrammar), "grammar"},
      {root.has(annotator_file::kNameRecognizer), "name recognizer (POD NER)"},
      {root.has(annotator_file::kVocabulary), "vocabulary annotator"},
      {scans_for_selection(root.table(annotator_file::kNumberRules)), "number annotator"},
      {scans_for_selection(root.table(annotator_file::kDurationRules)), "duration annotator"}};
  std::vector<std::string_view> names;
  for (const auto& [is_used, name] : kinds) {
    if (is_used) names.push_back(name);
  }
  return names;
}

Rules::Rules(const FlatTable& root) : percentages_(root.table(annotator_file::kNumberRules)) {
  if (const std::vector<std::string_view> names = unimplemented(root); !names.empty()) {
    fail(ErrorCode::Unsupported, "its {} is not implemented; --no-rules runs the networks alone", names[0]);
  }
  constexpr int kPatternsField = 0;
  RegexReader regexes;
  for (const FlatTable& rule : root.table(annotator_file::kPatternRules).tables(kPatternsField)) {
    patterns_.emplace_back(rule, regexes);
  }
  dates_ = DateRules(root.table(annotator_file::kDateRules), regexes);
}

void Rules::find(const Text& text, Mode mode, RuleSession& session, std::vector<Entity>& found) const {
  for (const PatternRule& rule : patterns_) rule.find(text, mode, session.matchers, found);
  dates_.find(text, mode, session.date_rules, session.matchers, session.calendar, found);
  percentages_.find(text, mode, found);
}

}  // namespace textlite::android

#include "android/runtime/rules/rules.h"

#include "device/base/error.h"

namespace textlite::android {
namespace {

bool has_luhn_check_digit(std::string_view number) {
  int digits = 0;
  int sum = 0;
  for (auto character = number.rbegin(); character != number.rend(); ++character) {
    if (*character == ' ') continue;
    if (*character < '0' || *character > '9') return false;
    const int term = (*character - '0') * (digits++ % 2 + 1);
    sum += term / 10 + term % 10;
  }
  return digits >= 2 && sum % 10 == 0;
}

}  // namespace

PatternRule::PatternRule(const wire::StoredPattern& rule, RegexReader& regexes)
    : rule_(&rule), regex_(regexes.read(rule.text(), rule.compressed(), text_of(rule.label()))) {
  if (label().empty()) fail(ErrorCode::Damaged, "pattern {} has no label; get the file again", regex_.number);
  if (or_empty(rule.checks()).lua_script() >= 0) {
    fail(ErrorCode::Unsupported,
         "the Lua check of its {} rule is not implemented; --no-rules runs the networks alone", label());
  }
  if (rule.groups() == nullptr) span_groups_ = {1};
  const auto& groups = or_empty(rule.groups());
  for (int32_t group = 0; group < groups.size() && group < regex_.groups; ++group) {
    if (groups[group]->is_in_span()) span_groups_.push_back(group);
  }
}

Span PatternRule::span_of(const Match& match) const {
  std::optional<Span> hull;
  for (const int32_t number : span_groups_) {
    const std::optional<Span> group = match.group(number);
    if (!group) continue;
    hull = hull ? Span{std::min(hull->start, group->start), std::max(hull->end, group->end)} : *group;
  }
  return hull.value_or(Span{});
}

void PatternRule::find(const Text& text, AnnotatorMode mode, Matchers& matchers,
                       std::vector<AnnotatedSpan>& found) const {
  if (!Modes{rule_->modes()}.has(mode)) return;
  const auto add = [&](Span span, Span checked) {
    if (span.empty() || (or_empty(rule_->checks()).luhn() && !has_luhn_check_digit(text.utf8(checked))))
      return;
    found.push_back({span, label(), rule_->score(), rule_->priority()});
  };
  if (mode == AnnotatorMode::Classify) {
    const auto reach = rule_->classifies_by_search() ? Matchers::Reach::First : Matchers::Reach::WholeText;
    matchers.search(regex_, text, reach,
                    [&](const Match& match) { add(match.group(0).value_or(Span{}), text.whole()); });
  } else {
    matchers.search(regex_, text, Matchers::Reach::Every,
                    [&](const Match& match) { add(span_of(match), match.group(1).value_or(Span{})); });
  }
}

std::vector<std::string_view> Rules::unimplemented(const wire::AnnotatorRoot& root) {
  const auto scans_for_selection = [](const auto& scanner) {
    return scanner.enabled() && serves_selection(scanner.uses());
  };
  const std::pair<bool, std::string_view> kinds[] = {
      {root.date_grammar() != nullptr, "date grammar"},
      {root.grammar() != nullptr, "grammar"},
      {root.name_recognizer() != nullptr, "name recognizer (POD NER)"},
      {root.vocabulary() != nullptr, "vocabulary annotator"},
      {scans_for_selection(or_empty(root.numbers())), "number annotator"},
      {scans_for_selection(or_empty(root.durations())), "duration annotator"}};
  std::vector<std::string_view> names;
  for (const auto& [is_used, name] : kinds) {
    if (is_used) names.push_back(name);
  }
  return names;
}

Rules::Rules(const wire::AnnotatorRoot& root) : percentages_(or_empty(root.numbers())) {
  if (const std::vector<std::string_view> names = unimplemented(root); !names.empty()) {
    fail(ErrorCode::Unsupported, "its {} is not implemented; --no-rules runs the networks alone", names[0]);
  }
  RegexReader regexes;
  for (const wire::StoredPattern* rule : or_empty(or_empty(root.patterns()).rules())) {
    patterns_.emplace_back(*rule, regexes);
  }
  dates_ = DateRules(or_empty(root.dates()), regexes);
}

void Rules::find(const Text& text, AnnotatorMode mode, RuleSession& session,
                 std::vector<AnnotatedSpan>& found) const {
  for (const PatternRule& rule : patterns_) rule.find(text, mode, session.matchers, found);
  dates_.find(text, mode, session.date_rules, session.matchers, session.calendar, found);
  percentages_.find(text, mode, found);
}

}  // namespace textlite::android

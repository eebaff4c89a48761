#include "android/runtime/rules/pattern_rule.h"

#include "device/base/error.h"

namespace textlite::android {
namespace {

namespace pattern_field {
enum Rule { kLabel, kText, kModes, kScore, kPriority, kApproximate, kCompressed, kChecks, kGroups };
enum Checks { kLuhn, kLuaScript };
enum Group { kIsInSpan };
}  // namespace pattern_field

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

PatternRule::PatternRule(const FlatTable& rule, RegexReader& regexes)
    : regex_(regexes.read(rule, pattern_field::kText, pattern_field::kCompressed,
                          rule.text(pattern_field::kLabel))),
      modes_{rule.integer(pattern_field::kModes, Modes::kAll)},
      score_(rule.real(pattern_field::kScore, 1)),
      priority_(rule.real(pattern_field::kPriority)),
      classifies_by_search_(rule.flag(pattern_field::kApproximate)),
      checks_luhn_(rule.table(pattern_field::kChecks).flag(pattern_field::kLuhn)) {
  if (label().empty()) fail(ErrorCode::Damaged, "pattern {} has no label; get the file again", regex_.number);
  if (rule.table(pattern_field::kChecks).integer(pattern_field::kLuaScript, -1) >= 0) {
    fail(ErrorCode::Unsupported,
         "the Lua check of its {} rule is not implemented; --no-rules runs the networks alone", label());
  }
  if (!rule.has(pattern_field::kGroups)) span_groups_ = {1};
  const std::vector<FlatTable> groups = rule.tables(pattern_field::kGroups);
  for (int32_t group = 0; group < groups.size() && group < regex_.groups; ++group) {
    if (groups[group].flag(pattern_field::kIsInSpan, true)) span_groups_.push_back(group);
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

void PatternRule::find(const Text& text, Mode mode, Matchers& matchers, std::vector<Entity>& found) const {
  if (!modes_.has(mode)) return;
  const auto add = [&](Span span, Span checked) {
    if (span.empty() || (checks_luhn_ && !has_luhn_check_digit(text.utf8(checked)))) return;
    found.push_back({span, label(), score_, priority_});
  };
  if (mode == Mode::Classify) {
    const auto reach = classifies_by_search_ ? Matchers::Reach::First : Matchers::Reach::WholeText;
    matchers.search(regex_, text, reach,
                    [&](const Match& match) { add(match.group(0).value_or(Span{}), text.whole()); });
  } else {
    matchers.search(regex_, text, Matchers::Reach::Every,
                    [&](const Match& match) { add(span_of(match), match.group(1).value_or(Span{})); });
  }
}

}  // namespace textlite::android

// The annotator's rules: patterns, percentages, and how they join the dates.
#include "android/runtime/rules/rules.h"

#include "android/runtime/icu.h"
#include "android/runtime/language/parameters.h"
#include "device/base/error.h"

namespace textlite::android {
namespace {

constexpr std::u32string_view kDecimalPoints = U".\uFE52\uFF0E";
constexpr std::u32string_view kMinusSigns = U"-\u02D7\u2212\uFF0D";
constexpr std::u32string_view kNumberSigns = U"#\uFE5F\uFF03";
constexpr std::u32string_view kSlashes = U"/\u0337\u0338\u2044\u2215\uFF0F";

bool is_among(char32_t character, std::u32string_view set) { return set.find(character) != set.npos; }

/// Whether it belongs to a script that puts no space before a number.
bool is_unspaced_letter(char32_t character) {
  UErrorCode status = U_ZERO_ERROR;
  const UScriptCode script = uscript_getScript(character, &status);
  return script == USCRIPT_HAN || script == USCRIPT_HIRAGANA || script == USCRIPT_KATAKANA ||
         script == USCRIPT_THAI;
}

/// A text as runs of digits (with their decimal points), of letters and of white space, and single others.
class NumberRuns {
 public:
  enum class Kind { Digits, Letters, Space, Other };
  struct Run {
    Kind kind;
    Span span;
  };

  NumberRuns(const Text& text, int32_t number_bytes_limit)
      : text_(text), number_bytes_limit_(number_bytes_limit) {
    for (int32_t index = 0; index < text.whole().end; ++index) {
      const Kind kind = kind_at(index);
      if (kind == Kind::Other || runs_.empty() || runs_.back().kind != kind)
        runs_.push_back({kind, {index, index}});
      ++runs_.back().span.end;
    }
  }

  int32_t count() const { return static_cast<int32_t>(runs_.size()); }
  Span span(int32_t run) const { return runs_[run].span; }
  /// The two ends of the text count as space.
  bool is_space(int32_t run) const { return run < 0 || run >= count() || runs_[run].kind == Kind::Space; }
  bool is_one_of(int32_t run, std::u32string_view set) const {
    return !is_space(run) && is_among(first(run), set);
  }

  bool is_number(int32_t run) const {
    if (is_space(run) || runs_[run].kind != Kind::Digits) return false;
    if (std::ssize(text_.utf8(span(run))) >= number_bytes_limit_) return false;
    const std::u32string_view digits = text_.code_points(span(run));
    const size_t point = digits.find_first_of(kDecimalPoints);
    return value_of_digits(digits.substr(0, point)) &&
           (point == digits.npos || value_of_digits(digits.substr(point + 1)));
  }

  bool may_precede_number(int32_t run) const {
    if (is_space(run)) return true;
    const bool opens = u_getIntPropertyValue(first(run), UCHAR_BIDI_PAIRED_BRACKET_TYPE) == U_BPT_OPEN;
    if (opens || is_one_of(run, kNumberSigns)) return is_space(run - 1);
    if (is_one_of(run, kSlashes)) return is_number(run - 1) && is_space(run - 2);
    return runs_[run].kind == Kind::Letters &&
           std::ranges::all_of(text_.code_points(span(run)), is_unspaced_letter);
  }

  bool may_follow_sign(int32_t run) const {
    return is_space(run) || (u_ispunct(first(run)) && is_space(run + 1));
  }

 private:
  char32_t first(int32_t run) const { return text_[span(run).start]; }

  Kind kind_at(int32_t index) const {
    const char32_t character = text_[index];
    if (u_isdigit(character)) return Kind::Digits;
    if (u_isalpha(character)) return Kind::Letters;
    if (u_isUWhiteSpace(character)) return Kind::Space;
    const bool between_digits = index > 0 && index + 1 < text_.whole().end && u_isdigit(text_[index - 1]) &&
                                u_isdigit(text_[index + 1]);
    return between_digits && is_among(character, kDecimalPoints) ? Kind::Digits : Kind::Other;
  }

  const Text& text_;
  int32_t number_bytes_limit_;
  std::vector<Run> runs_;
};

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

Percentages::Percentages(const wire::NumberOptions& options) : options_(&options) {
  if (!options.enabled() || !serves_selection(options.percent_uses())) return;
  for (const std::string_view sign : split_list(text_of(options.percent_signs()), '\0')) {
    std::erase(signs_.emplace_back(sign), ' ');
  }
  std::ranges::sort(signs_);
}

void Percentages::find(const Text& text, AnnotatorMode mode, std::vector<AnnotatedSpan>& found) const {
  if (!enabled() || !Modes{options_->modes()}.has(mode)) return;
  const NumberRuns runs(text, options_->number_bytes_limit());
  for (int32_t number = 0; number < runs.count(); ++number) {
    if (!runs.is_number(number)) continue;
    const int32_t first = runs.is_one_of(number - 1, kMinusSigns) ? number - 1 : number;
    const int32_t sign = runs.is_space(number + 1) ? number + 2 : number + 1;
    if (sign < runs.count() && std::binary_search(signs_.begin(), signs_.end(), text.utf8(runs.span(sign))) &&
        runs.may_precede_number(first - 1) && runs.may_follow_sign(sign + 1)) {
      found.push_back({runs.span(first).joined(runs.span(sign)), "percentage", options_->score(),
                       options_->percent_priority()});
    }
  }
}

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

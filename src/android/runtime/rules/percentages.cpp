#include "android/runtime/rules/percentages.h"

#include <unicode/uchar.h>
#include <unicode/uscript.h>

#include "android/runtime/language/parameters.h"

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

}  // namespace

std::optional<int32_t> value_of_digits(std::u32string_view digits) {
  constexpr size_t kMostDigits = 10;
  if (digits.empty() || digits.size() > kMostDigits) return std::nullopt;
  int64_t value = 0;
  for (const char32_t digit : digits) {
    if (!u_isdigit(digit)) return std::nullopt;
    value = value * 10 + u_charDigitValue(digit);
  }
  return value <= INT32_MAX ? std::optional<int32_t>(value) : std::nullopt;
}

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

}  // namespace textlite::android

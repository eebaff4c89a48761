#pragma once

#include <vector>

#include "android/runtime/annotator/entity.h"
#include "android/runtime/rules/regexes.h"

namespace textlite::android {

/// A regular expression that finds one kind of entity: e-mail addresses, flights, card numbers.
class PatternRule {
 public:
  PatternRule(const FlatTable& rule, RegexReader& regexes);

  std::string_view label() const { return regex_.label; }
  void find(const Text& text, Mode mode, Matchers& matchers, std::vector<Entity>& found) const;

 private:
  Span span_of(const Match& match) const;

  Regex regex_;
  Modes modes_;
  float score_;
  float priority_;
  bool classifies_by_search_;
  bool checks_luhn_;
  std::vector<int32_t> span_groups_;
};

}  // namespace textlite::android

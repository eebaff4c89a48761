#include "tools/evaluate/label_matcher.h"

#include <cmath>

#include "device/base/error.h"
#include "tools/io/labels.h"
#include "tools/io/text.h"

namespace textlite::evaluate {

LabelMatcher::LabelMatcher(std::span<const std::string> labels) : labels_(labels) {
  for (size_t index = 0; index < labels.size(); ++index) {
    exact_.emplace(labels[index], index);
    folded_.emplace(io::label_key(labels[index]), index);
    if (const std::optional<double> number = io::parse_number(labels[index]))
      numeric_.emplace(*number, index);
  }
  // ImageNet's labels list synonyms, as in "tench, Tinca tinca"; data sets use the first.
  for (size_t index = 0; index < labels.size(); ++index) {
    folded_.emplace(io::label_key(labels[index].substr(0, labels[index].find(", "))), index);
  }
}

std::optional<size_t> LabelMatcher::find(const std::string& written) const {
  if (const auto found = exact_.find(written); found != exact_.end()) return found->second;
  if (const auto found = folded_.find(io::label_key(written)); found != folded_.end()) return found->second;

  const std::optional<double> number = io::parse_number(written);
  if (!number) return std::nullopt;
  if (const auto found = numeric_.find(*number); found != numeric_.end()) return found->second;
  // Where the names are numbers, such as 1 to 5 stars, reading another number as an index would be a misread.
  const bool is_index =
      numeric_.empty() && *number >= 0 && *number < labels_.size() && *number == std::trunc(*number);
  return is_index ? std::optional(static_cast<size_t>(*number)) : std::nullopt;
}

size_t LabelMatcher::match(const std::string& written) const {
  constexpr size_t kLabelsShown = 10;
  if (const std::optional<size_t> index = find(written)) return *index;

  std::string names;
  for (const std::string& label : labels_.first(std::min(kLabelsShown, labels_.size()))) {
    names += (names.empty() ? "" : ", ") + label;
  }
  if (labels_.size() > kLabelsShown) names += fmt::format(" and {} more", labels_.size() - kLabelsShown);
  fail(ErrorCode::BadInput,
       "the label '{:.80}' is not one of the model's ({}); use those names{}, or pick another column with "
       "--label-column",
       written, names,
       numeric_.empty() ? fmt::format(" or the indexes 0 to {}", std::ssize(labels_) - 1) : "");
}

}  // namespace textlite::evaluate

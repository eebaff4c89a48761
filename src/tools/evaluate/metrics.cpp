#include "tools/evaluate/metrics.h"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>

#include "device/base/utf8.h"
#include "device/tasks/text_spans.h"

namespace textlite::evaluate {
namespace {

std::vector<double> mean_ranks(std::span<const double> values) {
  const auto key = [&](size_t index) { return std::isnan(values[index]) ? -HUGE_VAL : values[index]; };
  std::vector<size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](size_t left, size_t right) { return key(left) < key(right); });

  std::vector<double> ranks(values.size());
  for (size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && key(order[end]) == key(order[first])) ++end;
    for (size_t place = first; place < end; ++place) ranks[order[place]] = (first + end - 1) / 2.0;
  }
  return ranks;
}

bool is_word_character(char32_t code) {
  const auto category = utf8proc_category(code);
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
         (category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO);
}

/// An article is any run of letters and digits that spells one, even where a dash or a curly quote joins it
/// to more.
std::u32string without_articles(std::u32string text) {
  for (size_t first = 0; first < text.size(); ++first) {
    size_t end = first;
    while (end < text.size() && is_word_character(text[end])) ++end;
    const std::u32string_view word = std::u32string_view(text).substr(first, end - first);
    if (word == U"a" || word == U"an" || word == U"the") std::fill_n(&text[first], word.size(), U' ');
    first = end;
  }
  return text;
}

}  // namespace

double pearson(std::span<const double> left, std::span<const double> right) {
  const double left_mean = std::accumulate(left.begin(), left.end(), 0.0) / left.size();
  const double right_mean = std::accumulate(right.begin(), right.end(), 0.0) / right.size();
  double covariance = 0;
  double left_spread = 0;
  double right_spread = 0;
  for (size_t index = 0; index < left.size(); ++index) {
    covariance += (left[index] - left_mean) * (right[index] - right_mean);
    left_spread += (left[index] - left_mean) * (left[index] - left_mean);
    right_spread += (right[index] - right_mean) * (right[index] - right_mean);
  }
  return left_spread > 0 && right_spread > 0 ? covariance / std::sqrt(left_spread * right_spread) : 0;
}

double spearman(std::span<const double> left, std::span<const double> right) {
  return pearson(mean_ranks(left), mean_ranks(right));
}

std::vector<std::string> answer_words(std::string_view answer) {
  std::u32string plain;
  for (size_t position = 0; position < answer.size();) {
    const char32_t code = utf8::next(answer, position);
    if (code >= 0x80 || std::ispunct(static_cast<int>(code)) == 0)
      plain += static_cast<char32_t>(utf8proc_tolower(code));
  }
  std::vector<std::string> words(1);
  for (const char32_t code : without_articles(std::move(plain))) {
    if (!is_white_space(code)) {
      utf8::append(words.back(), code);
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

double answer_f1(std::string_view predicted, std::string_view expected) {
  std::vector<std::string> left = answer_words(predicted);
  std::vector<std::string> right = answer_words(expected);
  if (left.empty() && right.empty()) return 1;
  std::sort(left.begin(), left.end());
  std::sort(right.begin(), right.end());
  std::vector<std::string> shared;
  std::set_intersection(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(shared));
  return 2.0 * shared.size() / (left.size() + right.size());
}

}  // namespace textlite::evaluate

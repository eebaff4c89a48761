#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace textlite::evaluate {

/// Both are 0 where either side does not vary. Ties share their mean rank.
double pearson(std::span<const double> left, std::span<const double> right);
double spearman(std::span<const double> left, std::span<const double> right);

/// An answer's words as SQuAD's scoring sees them: in lower case, without articles and ASCII punctuation.
std::vector<std::string> answer_words(std::string_view answer);

/// The F1 of the words that two answers share. Two empty answers match.
double answer_f1(std::string_view predicted, std::string_view expected);

}  // namespace textlite::evaluate

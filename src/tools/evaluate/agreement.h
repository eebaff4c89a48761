#pragma once

#include <span>
#include <string>
#include <string_view>

#include "device/tasks/description.h"
#include "device/tasks/prediction.h"

namespace textlite::evaluate {

inline constexpr std::string_view kCosineMeasure = "mean cosine";

/// How alike two models' answers to one input are, from 0 to 1. It needs no labels. Beside raw outputs,
/// `more` may hold the labels that others of them stand for, in order of index.
double agreement_of(const Description& model, const Prediction& left, const Prediction& right);

struct Agreement {
  /// What was measured, for people, such as "same label" or "mean cosine".
  std::string measure;
  /// 1 where the models agree wholly.
  double value = 0;
};

/// The mean of `agreement_of`, over one row or more. For entities and for several labels, the F1 of all rows
/// together. For a model with a single score and enough rows, Spearman's correlation.
Agreement agreement(const Description& model, std::span<const Prediction> left,
                    std::span<const Prediction> right);

}  // namespace textlite::evaluate

#include "device/langid/language_identifier.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/langid/prose.h"

namespace textlite::langid {
namespace {

int32_t find_language(const std::vector<std::string>& labels, const std::string& language) {
  const auto found = std::ranges::find(labels, utf8::fold_case(language), utf8::fold_case);
  if (found != labels.end()) return static_cast<int32_t>(found - labels.begin());
  std::string known;
  for (const std::string& label : labels) known.append(" ").append(label);
  fail(ErrorCode::BadInput, "the model has no language '{}'; choose from:{}", language, known);
}

}  // namespace

LanguageIdentifier::LanguageIdentifier(Model model, const std::vector<std::string>& languages)
    : session_(std::move(model)), is_restricted_(!languages.empty()) {
  if (session_.model().task() != Task::TextClassification) {
    fail(ErrorCode::BadInput, "the model's task is {}, not identifying languages; textlite run may take it",
         name_of(session_.model().task()));
  }
  const std::vector<std::string>& labels = session_.model().description().heads[0].labels;
  std::vector<bool> allowed(labels.size(), !is_restricted_);
  for (const std::string& language : languages) allowed[find_language(labels, language)] = true;
  for (int32_t label = 0; label < labels.size(); ++label) {
    if (labels[label] == kUndetermined || labels[label] == "unknown") {  // the second is MediaPipe's
      undetermined_ = label;
    } else if (allowed[label]) {
      candidates_.push_back(label);
    }
  }
}

Prediction LanguageIdentifier::rank(std::string_view text, size_t top_k) {
  const auto undetermined = [&](float score) {
    return ScoredLabel{undetermined_, std::string(kUndetermined), score};
  };
  extract_prose(text, example_.text);
  if (example_.text.empty()) return {.labels = {undetermined(1)}};

  const Head& head = session_.model().description().heads[0];
  const Prediction prediction = session_.predict(example_, {.top_k = 1});
  const std::vector<float>& scores = prediction.scores;
  const bool is_noise = !prediction.labels.empty() && prediction.labels[0].index == undetermined_;
  float total = 1;
  if (is_restricted_ && !is_noise) {
    total = 0;
    for (const int32_t label : candidates_) total += scores[label];
  }
  if (!(total > 0) || candidates_.empty())
    return {.labels = {undetermined(1)}, .truncated = prediction.truncated};

  const size_t count = std::min(top_k > 0 ? top_k : SIZE_MAX, candidates_.size());
  std::ranges::partial_sort(
      candidates_, candidates_.begin() + static_cast<ptrdiff_t>(count), [&](int32_t left, int32_t right) {
        return scores[left] > scores[right] || (scores[left] == scores[right] && left < right);
      });
  const float best = scores[candidates_[0]] / total;
  std::vector<ScoredLabel> ranking;
  ranking.reserve(count + 1);
  if (is_noise || best < head.threshold.value_or(0))
    ranking.push_back(undetermined(is_noise ? scores[undetermined_] : 1 - best));
  for (size_t i = 0; i < count && (top_k == 0 || ranking.size() < top_k); ++i) {
    ranking.push_back({candidates_[i], head.labels[candidates_[i]], scores[candidates_[i]] / total});
  }
  return {.labels = std::move(ranking), .truncated = prediction.truncated};
}

}  // namespace textlite::langid

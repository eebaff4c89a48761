#include "tools/train/report.h"

#include <algorithm>
#include <map>

namespace textlite::train {
namespace {

std::vector<int32_t> chosen_labels(std::span<const float> scores, bool multi_label) {
  if (!multi_label) return {static_cast<int32_t>(std::ranges::max_element(scores) - scores.begin())};
  std::vector<int32_t> chosen;
  for (int32_t label = 0; label < scores.size(); ++label) {
    if (scores[label] >= kMultiLabelThreshold) chosen.push_back(label);
  }
  return chosen;
}

std::vector<int32_t> without(const std::vector<int32_t>& labels, const std::vector<int32_t>& others) {
  std::vector<int32_t> rest;
  std::ranges::set_difference(labels, others, std::back_inserter(rest));
  return rest;
}

}  // namespace

Report make_report(const Corpus& corpus, const Rows& rows, std::span<const float> scores) {
  const size_t labels = corpus.names.size();
  std::vector<evaluate::LabelScore> tallies(labels);
  std::map<std::pair<int32_t, int32_t>, int64_t> confusions;
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::vector<int32_t>& expected = corpus.labels[rows[i]];
    const std::vector<int32_t> chosen = chosen_labels(scores.subspan(i * labels, labels), corpus.multi_label);
    const std::vector<int32_t> missed = without(expected, chosen);
    for (const int32_t label : expected) ++tallies[label].expected;
    for (const int32_t label : chosen) ++tallies[label].predicted;
    for (const int32_t label : without(expected, missed)) ++tallies[label].correct;
    for (const int32_t wrong : without(chosen, expected)) {
      for (const int32_t label : missed) ++confusions[{label, wrong}];
    }
  }

  Report report{.rows = std::ssize(rows), .metric = corpus.multi_label ? "f1" : "accuracy"};
  for (size_t label = 0; label < labels; ++label) {
    tallies[label].label = corpus.names[label];
    if (tallies[label].expected > 0) report.labels.push_back(tallies[label]);
  }
  report.value = evaluate::pooled_f1(std::move(tallies)).value;  // with one label a row, this is the accuracy
  for (const auto& [pair, count] : confusions)
    report.confusions.push_back({corpus.names[pair.first], corpus.names[pair.second], count});
  std::ranges::stable_sort(report.labels, {}, &evaluate::LabelScore::f1);
  std::ranges::stable_sort(report.confusions, std::greater(), &Confusion::rows);
  return report;
}

}  // namespace textlite::train

#include "tools/evaluate/decisions.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "tools/io/spreadsheet.h"

namespace textlite::evaluate {
namespace {

constexpr size_t kCalibrationBins = 10;

double share_of(double part, double whole) { return whole == 0 ? 0 : part / whole; }

/// A row's claims at a threshold, and what they leave unmet.
struct Outcome {
  std::vector<const Claim*> given;
  std::vector<const Claim*> wrong;
  std::vector<const Claim*> missed;

  Outcome(const Judgement& row, float threshold) {
    std::map<std::pair<std::string_view, std::string_view>, int> met;
    for (const Claim& claim : row.given) {
      if (!(claim.score >= threshold)) continue;
      given.push_back(&claim);
      if (claim.is_right()) {
        ++met[{claim.label, claim.text}];
      } else {
        wrong.push_back(&claim);
      }
    }
    for (const Claim& claim : row.expected) {
      if (met[{claim.label, claim.text}]-- <= 0) missed.push_back(&claim);
    }
  }
};

std::string spelling_of(const Claim& claim) {
  return claim.label.empty() || claim.text.empty() ? claim.label + claim.text
                                                   : fmt::format("{} ({})", claim.text, claim.label);
}

}  // namespace

Decisions::Decisions(const Description& model, bool keeps_texts)
    : has_one_answer_(!model.is_multi_label() && model.task() != Task::TokenClassification),
      keeps_texts_(keeps_texts),
      usual_threshold_(model.is_multi_label() ? kMultiLabelThreshold : -INFINITY) {
  if (model.is_regression() || model.task() == Task::FeatureExtraction) {
    fail(ErrorCode::BadInput,
         "the model gives a number for each row, which is neither right nor wrong; leave out --threshold, "
         "--min-precision, --errors and --html, or give the labels with --choices");
  }
}

void Decisions::add(const io::Row& row, Judgement judgement) {
  JudgedRow& judged = rows_.emplace_back(JudgedRow{std::move(judgement), nullptr});
  if (!keeps_texts_ || (has_one_answer_ && std::ranges::any_of(judged.given, &Claim::is_right))) return;
  judged.source = std::make_unique<WrongRow>(
      WrongRow{row.place, row.id, row.image_path.empty() ? row.text : row.image_path, row.pair});
}

Score Decisions::recount(Score score, float threshold) const {
  std::vector<LabelScore> labels;
  std::unordered_map<std::string_view, size_t> places;
  for (const LabelScore& label : score.labels) {
    places.emplace(label.label, labels.size());
    labels.push_back({label.label, label.expected});
  }
  LabelScore all;
  double credit = 0;
  for (const JudgedRow& row : rows_) {
    for (const Claim& claim : row.given) {
      if (!(claim.score >= threshold)) continue;
      ++all.predicted;
      all.correct += claim.is_right();
      credit += claim.credit;
      if (claim.label.empty()) continue;
      const auto [place, is_new] = places.try_emplace(claim.label, labels.size());
      if (is_new) labels.push_back({claim.label});
      ++labels[place->second].predicted;
      labels[place->second].correct += claim.is_right();
    }
  }
  all.expected = score.rows;
  if (has_one_answer_) {
    const auto rows = static_cast<double>(score.rows);
    score.value = credit / rows;
    score.details = {{"precision", all.precision()},
                     {"recall", all.recall()},
                     {"coverage", static_cast<double>(all.predicted) / rows}};
    if (!labels.empty()) score.details.push_back({"macro_f1", mean_f1_of_used(labels)});
    score.labels = std::move(labels);
  } else {
    Score pooled = pooled_f1(std::move(labels));
    score.value = pooled.value;
    score.details = std::move(pooled.details);
    score.labels = std::move(pooled.labels);
  }
  score.threshold = threshold;
  return score;
}

std::vector<CurvePoint> Decisions::curve(const std::optional<std::string>& label) const {
  const auto counts = [&](const Claim& claim) { return !label || claim.label == *label; };
  std::vector<std::pair<float, bool>> claims;
  double expected = 0;
  for (const JudgedRow& row : rows_) {
    expected += static_cast<double>(std::ranges::count_if(row.expected, counts));
    for (const Claim& claim : row.given) {
      if (counts(claim) && !std::isnan(claim.score)) claims.emplace_back(claim.score, claim.is_right());
    }
  }
  std::ranges::sort(claims, std::greater());
  std::vector<CurvePoint> points;
  double right = 0;
  for (size_t index = 0; index < claims.size(); ++index) {
    right += claims[index].second ? 1 : 0;
    if (index + 1 < claims.size() && claims[index + 1].first == claims[index].first) continue;
    points.push_back(
        {claims[index].first, right / static_cast<double>(index + 1), share_of(right, expected)});
  }
  return points;
}

float Decisions::threshold_for(double precision) const {
  std::optional<CurvePoint> found;
  CurvePoint best;
  for (const CurvePoint& point : curve()) {
    // A lower threshold that finds no more would only add mistakes.
    if (point.precision >= precision && (!found || point.recall > found->recall)) found = point;
    if (point.precision >= best.precision) best = point;
  }
  if (found) return found->threshold;
  fail(ErrorCode::CheckFailed,
       "no threshold reaches a precision of {:g}%; the best is {:.2f}%, at --threshold {}; ask for less, or "
       "look at "
       "the surest mistakes with --errors FILE",
       100 * precision, 100 * best.precision, best.threshold);
}

std::vector<CalibrationBin> Decisions::calibration() const {
  std::vector<CalibrationBin> bins(kCalibrationBins);
  for (const JudgedRow& row : rows_) {
    for (const Claim& claim : row.given) {
      if (!(claim.score >= 0 && claim.score <= 1)) continue;
      CalibrationBin& bin =
          bins[std::min(kCalibrationBins - 1, static_cast<size_t>(claim.score * kCalibrationBins))];
      ++bin.claims;
      bin.mean_score += claim.score;
      bin.share_right += claim.is_right() ? 1 : 0;
    }
  }
  for (CalibrationBin& bin : bins) {
    bin.mean_score = share_of(bin.mean_score, static_cast<double>(bin.claims));
    bin.share_right = share_of(bin.share_right, static_cast<double>(bin.claims));
  }
  return bins;
}

Confusions Decisions::confusions(float threshold) const {
  Confusions counts;
  for (const JudgedRow& row : rows_) {
    const Outcome outcome(row, has_one_answer_ ? -INFINITY : threshold);
    for (const Claim* claim : outcome.given) {
      if (claim->is_right()) ++counts[{claim->label, claim->label}];
    }
    // A wrong claim stands for a missed one with the same words, which for classes are none.
    std::multimap<std::string_view, const Claim*> missed;
    for (const Claim* claim : outcome.missed) missed.emplace(claim->text, claim);
    for (const Claim* claim : outcome.wrong) {
      const auto meant = missed.lower_bound(claim->text);
      const bool is_mix_up =
          meant != missed.end() && meant->first == claim->text && meant->second->label != claim->label;
      ++counts[{is_mix_up ? meant->second->label : "", claim->label}];
      if (is_mix_up) missed.erase(meant);
    }
    for (const auto& [text, claim] : missed) ++counts[{claim->label, ""}];
  }
  counts.erase({"", ""});
  return counts;
}

std::vector<WrongRow> Decisions::wrong_rows(float threshold) const {
  std::vector<WrongRow> wrong;
  for (const JudgedRow& row : rows_) {
    if (!row.source) continue;
    const Outcome outcome(row, has_one_answer_ ? -INFINITY : threshold);
    if (outcome.wrong.empty() && outcome.missed.empty()) continue;
    WrongRow& added = wrong.emplace_back(*row.source);
    added.expected = io::join(row.expected, "; ", spelling_of);
    added.predicted = io::join(outcome.given, "; ", [](const Claim* claim) { return spelling_of(*claim); });
    if (!outcome.wrong.empty()) added.score = std::ranges::max(outcome.wrong, {}, &Claim::score)->score;
  }
  std::ranges::stable_sort(wrong, std::greater(), &WrongRow::score);
  return wrong;
}

std::string wrong_rows_file(std::span<const WrongRow> rows, std::string_view name) {
  const bool has_ids = std::ranges::any_of(rows, [](const WrongRow& row) { return row.id.has_value(); });
  const bool has_pairs = std::ranges::any_of(rows, [](const WrongRow& row) { return row.pair.has_value(); });
  const auto fields_of = [&](const WrongRow& row) {
    std::vector<std::pair<std::string_view, std::string>> fields = {{"place", row.place}};
    if (has_ids) fields.emplace_back("id", row.id.value_or(""));
    fields.emplace_back("text", row.text);
    if (has_pairs) fields.emplace_back("pair", row.pair.value_or(""));
    fields.insert(fields.end(), {{"label", row.expected}, {"predicted", row.predicted}});
    return fields;
  };
  const std::string folded = utf8::fold_case(name);
  if (folded.ends_with(".jsonl") || folded.ends_with(".json")) {
    const bool is_array = folded.ends_with(".json");
    const std::string objects = io::join(rows, is_array ? ",\n" : "\n", [&](const WrongRow& row) {
      io::JsonWriter json;
      json.begin_object();
      for (const auto& [key, value] : fields_of(row)) json.field(key, value);
      return json.field("score", row.score).end_object().text();
    });
    return is_array ? "[" + objects + "]\n" : objects + (rows.empty() ? "" : "\n");
  }
  io::Spreadsheet sheet(folded.ends_with(".tsv") ? '\t' : ',');
  for (const auto& [key, value] : fields_of({})) sheet.text(key);
  sheet.text("score").end_row();
  for (const WrongRow& row : rows) {
    for (const auto& [key, value] : fields_of(row)) sheet.text(value);
    sheet.number(row.score).end_row();
  }
  return sheet.contents();
}

}  // namespace textlite::evaluate

#include <algorithm>
#include <cmath>

#include "tools/jobs/evaluation.h"
#include "tools/jobs/html_page.h"

namespace textlite::jobs {
namespace {

using evaluate::CurvePoint;
using evaluate::LabelScore;

constexpr size_t kLabelsInMatrix = 18;
constexpr size_t kConfusionsListed = 15;
constexpr size_t kLabelsListed = 200;
constexpr size_t kWrongRowsListed = 50;
constexpr size_t kLongestShownText = 400;

std::string percent_cell(double share) { return fmt::format("<td class=number>{:.1f}%", 100 * share); }

std::string label_text(const std::string& label) {
  return label.empty() ? "<i>nothing</i>" : html_text(label);
}

std::string figures_table(const evaluate::Score& score) {
  std::string names = "<th class=number>" + html_text(score.metric);
  std::string values = percent_cell(score.value);
  for (evaluate::Figure figure : score.details) {
    std::ranges::replace(figure.name, '_', ' ');
    names += "<th class=number>" + figure.name;
    values += percent_cell(figure.value);
  }
  return fmt::format("<table><tr>{}<tr>{}</table>\n", names, values);
}

/// A plot whose axes both run from 0 to 1.
class UnitPlot {
 public:
  UnitPlot(std::string_view title, std::string_view across, std::string_view upward)
      : html_(fmt::format(
            R"(<figure><figcaption>{0}</figcaption><svg role="img" aria-label="{0}" viewBox="0 0 320 300">)",
            title)) {
    for (const double level : {0.0, 0.25, 0.5, 0.75, 1.0}) {
      line(level, 0, level, 1);
      line(0, level, 1, level);
      html_ +=
          fmt::format(R"(<text x="{:.1f}" y="276" text-anchor="middle">{:g}</text>)", x_of(level), level);
      html_ +=
          fmt::format(R"(<text x="46" y="{:.1f}" dy="4" text-anchor="end">{:g}</text>)", y_of(level), level);
    }
    html_ += fmt::format(R"(<text x="177" y="295" text-anchor="middle">{}</text>)", across);
    html_ += fmt::format(
        R"x(<text transform="translate(11 135) rotate(-90)" text-anchor="middle">{}</text>)x", upward);
  }

  void line(double x1, double y1, double x2, double y2) {
    html_ += fmt::format(R"(<line x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}"/>)", x_of(x1), y_of(y1),
                         x_of(x2), y_of(y2));
  }

  /// Points that fall on the one before are left out, so that the page stays small.
  void curve(size_t series, std::span<const CurvePoint> points) {
    std::string list;
    std::string last;
    for (const CurvePoint& point : points) {
      std::string next = fmt::format("{:.0f},{:.0f} ", x_of(point.recall), y_of(point.precision));
      if (next != last) list += last = std::move(next);
    }
    html_ += fmt::format(R"(<polyline class="{}" points="{}"/>)", colour_class(series), list);
    if (!points.empty()) dot(series, points.back().recall, points.back().precision, 2, "");
  }

  void dot(size_t series, double x, double y, double radius, std::string_view title) {
    html_ +=
        fmt::format(R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="{:.1f}"><title>{}</title></circle>)",
                    colour_class(series), x_of(x), y_of(y), radius, title);
  }

  std::string finish(std::string_view note) const {
    return fmt::format("{}</svg><p>{}</p></figure>\n", html_, note);
  }

 private:
  static double x_of(double value) { return 52 + 250 * value; }
  static double y_of(double value) { return 260 - 250 * value; }

  std::string html_;
};

/// What a threshold leaves: the last point that reaches it.
std::optional<CurvePoint> point_at(std::span<const CurvePoint> curve, float threshold) {
  const auto end = std::ranges::partition_point(
      curve, [&](const CurvePoint& point) { return point.threshold >= threshold; });
  return end == curve.begin() ? std::nullopt : std::optional(end[-1]);
}

std::string overall_plot(std::span<const CurvePoint> curve, float threshold) {
  UnitPlot plot("Precision and recall", "recall", "precision");
  plot.curve(1, curve);
  if (const std::optional<CurvePoint> point = point_at(curve, threshold))
    plot.dot(2, point->recall, point->precision, 5, fmt::format("lowest score {}", point->threshold));
  return plot.finish("The threshold falls from left to right. The dot is where the figures above stand.");
}

std::string weakest_plot(const evaluate::Decisions& decisions, std::span<const LabelScore> weakest) {
  if (weakest.empty()) return "";
  UnitPlot plot("The weakest labels", "recall", "precision");
  std::string legend;
  for (size_t series = 1; const LabelScore& label : io::at_most(kPageColours - 1, weakest)) {
    plot.curve(series, decisions.curve(label.label));
    legend += fmt::format("<span class=legend><span class={}>&#9632;</span> {}</span>",
                          colour_class(series++), html_text(label.label));
  }
  return plot.finish(legend);
}

std::string calibration_plot(std::span<const evaluate::CalibrationBin> bins) {
  double claims = 0;
  for (const evaluate::CalibrationBin& bin : bins) claims += static_cast<double>(bin.claims);
  if (claims == 0) return "";
  UnitPlot plot("Calibration", "mean score", "share that is right");
  plot.line(0, 0, 1, 1);
  double error = 0;
  for (const evaluate::CalibrationBin& bin : bins) {
    if (bin.claims == 0) continue;
    const double weight = static_cast<double>(bin.claims) / claims;
    error += weight * std::abs(bin.mean_score - bin.share_right);
    plot.dot(1, bin.mean_score, bin.share_right, 2.5 + 7 * std::sqrt(weight),
             fmt::format("{} answers, {:.1f}% right", bin.claims, 100 * bin.share_right));
  }
  return plot.finish(
      fmt::format("Below the diagonal, the model is too sure. Larger dots hold more answers. Expected "
                  "calibration error: {:.1f}%.",
                  100 * error));
}

std::string thresholds_table(std::span<const CurvePoint> curve) {
  std::string html =
      "<h2>Thresholds</h2><table><tr><th>threshold<th class=number>precision<th class=number>recall\n";
  for (const float threshold : {0.1F, 0.3F, 0.5F, 0.7F, 0.8F, 0.9F, 0.95F, 0.99F}) {
    if (const std::optional<CurvePoint> point = point_at(curve, threshold))
      html += fmt::format("<tr><td>{}{}{}\n", threshold, percent_cell(point->precision),
                          percent_cell(point->recall));
  }
  return html + "</table>\n";
}

/// Of many labels, those of the commonest confusions.
std::string confusion_matrix(const evaluate::Confusions& confusions,
                             std::span<const evaluate::Confusions::value_type* const> commonest) {
  std::vector<std::string> labels;
  const auto include = [&](const std::string& label) {
    if (!label.empty() && labels.size() < kLabelsInMatrix && std::ranges::count(labels, label) == 0)
      labels.push_back(label);
  };
  for (const auto* confusion : commonest) {
    include(confusion->first.first);
    include(confusion->first.second);
  }
  std::map<std::string, double> totals;
  bool lacks_answers = false;
  for (const auto& [pair, count] : confusions) {
    include(pair.first);
    totals[pair.first] += static_cast<double>(count);
    lacks_answers |= pair.second.empty();
  }
  if (labels.size() < kLabelsInMatrix) std::ranges::sort(labels);
  const bool is_part = totals.size() - totals.count("") > labels.size();
  std::vector<std::string> columns = labels;
  if (lacks_answers) columns.emplace_back();
  if (totals.contains("")) labels.emplace_back();

  std::string html =
      fmt::format("<p>A row is a label in the data, and a column is what the model said.{}</p>",
                  is_part ? " These are the labels that it confuses most." : "");
  html += "<div class=scroll><table class=matrix><tr><th>";
  for (const std::string& column : columns) html += "<th class=across>" + label_text(column);
  for (const std::string& label : labels) {
    html += "\n<tr><th>" + label_text(label);
    for (const std::string& column : columns) {
      const auto found = confusions.find({label, column});
      html += found == confusions.end()
                  ? "<td>"
                  : fmt::format(R"x(<td style="background: rgb({} / {:.2f})">{})x",
                                label == column ? "0 158 115" : "213 94 0",
                                0.08 + 0.6 * std::sqrt(static_cast<double>(found->second) / totals[label]),
                                found->second);
    }
  }
  return html + "</table></div>\n";
}

std::string confusions_section(const evaluate::Confusions& confusions) {
  if (confusions.empty()) return "";
  std::vector<const evaluate::Confusions::value_type*> commonest;
  for (const auto& confusion : confusions) {
    if (confusion.first.first != confusion.first.second) commonest.push_back(&confusion);
  }
  std::ranges::stable_sort(commonest, std::greater(),
                           [](const auto* confusion) { return confusion->second; });
  std::string html = "<h2>Confusions</h2>" + confusion_matrix(confusions, commonest);
  if (commonest.empty()) return html;
  html += "<h3>The commonest</h3><table><tr><th>label<th>taken for<th class=number>times\n";
  for (const auto* confusion : io::at_most(kConfusionsListed, commonest)) {
    html += fmt::format("<tr><td>{}<td>{}<td class=number>{}\n", label_text(confusion->first.first),
                        label_text(confusion->first.second), confusion->second);
  }
  return html + "</table>\n";
}

std::string labels_table(std::span<const LabelScore> weakest) {
  if (weakest.empty()) return "";
  std::string html =
      "<h2>Labels, the weakest first</h2><table><tr><th>label<th class=number>precision<th "
      "class=number>recall"
      "<th class=number>F1<th class=number>support\n";
  for (const LabelScore& label : io::at_most(kLabelsListed, weakest)) {
    html += fmt::format("<tr><td>{}{}{}{}<td class=number>{}\n", html_text(label.label),
                        percent_cell(label.precision()), percent_cell(label.recall()),
                        percent_cell(label.f1()), label.expected);
  }
  html += "</table>\n";
  if (weakest.size() > kLabelsListed)
    html += fmt::format("<p>And {} more, which --json lists.</p>\n", weakest.size() - kLabelsListed);
  return html;
}

std::string wrong_rows_table(std::span<const evaluate::WrongRow> rows) {
  if (rows.empty()) return "";
  const auto shown = [](const std::string& text) {
    return html_text(fmt::format("{:.{}}", text, kLongestShownText));
  };
  std::string html =
      "<h2>The surest mistakes</h2><table><tr><th>row<th>text<th>label<th>predicted<th class=number>score\n";
  for (const evaluate::WrongRow& row : io::at_most(kWrongRowsListed, rows)) {
    html += fmt::format("<tr><td class=number>{}<td>{}<td>{}<td>{}<td class=number>{:.3f}\n",
                        html_text(row.place.substr(row.place.rfind(',') + 1)),
                        shown(row.text) + (row.pair ? "<br>" + shown(*row.pair) : ""), shown(row.expected),
                        shown(row.predicted), row.score);
  }
  html += "</table>\n";
  if (rows.size() > kWrongRowsListed)
    html += fmt::format("<p>And {} more, which --errors writes.</p>\n", rows.size() - kWrongRowsListed);
  return html;
}

}  // namespace

std::string evaluation_page(const evaluate::Score& score, const evaluate::Decisions& decisions,
                            std::string_view data) {
  const float threshold = score.threshold.value_or(decisions.usual_threshold());
  std::vector<LabelScore> weakest = score.labels;
  std::ranges::stable_sort(weakest, {}, &LabelScore::f1);
  const std::vector<CurvePoint> curve = decisions.curve();

  std::string html = page_head("textlite eval");
  html += fmt::format("<h1>Evaluation</h1><p>On {} rows of {}{}.</p>\n", score.rows, html_text(data),
                      std::isfinite(threshold) ? fmt::format(", at a threshold of {}", threshold) : "");
  html += figures_table(score) + "<div class=plots>\n" + overall_plot(curve, threshold) +
          weakest_plot(decisions, weakest) + calibration_plot(decisions.calibration()) + "</div>\n";
  html += thresholds_table(curve) + confusions_section(decisions.confusions(threshold));
  return html + wrong_rows_table(decisions.wrong_rows(threshold)) + labels_table(weakest) +
         "</body></html>\n";
}

}  // namespace textlite::jobs

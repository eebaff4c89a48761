#include <algorithm>
#include <cmath>

#include "device/base/error.h"
#include "tools/jobs/comparison.h"
#include "tools/jobs/html_page.h"

namespace textlite::jobs {
namespace {

constexpr size_t kChangedRowsOnPage = 200;
constexpr size_t kLayersOnPage = 8;

std::string model_title(std::span<const ComparedModel> models, size_t index) {
  return fmt::format("<span class={}>&#9632;</span> {}", colour_class(index), html_text(models[index].path));
}

std::string summary_table(std::span<const ComparedModel> models) {
  const quantize::AccuracyLoss& reference = models[0].loss;
  std::string html = "<table><tr><th>model<th class=number>size<th class=number>time a row";
  if (reference.score) html += "<th class=number>" + html_text(reference.score->metric);
  html += fmt::format("<th class=number>points lost<th class=number>{}<th class=number>rows changed\n",
                      html_text(reference.agreement.measure));
  for (size_t index = 0; index < models.size(); ++index) {
    const ComparedModel& model = models[index];
    html += fmt::format("<tr><td>{}<td class=number>{:.2f} MB<td class=number>{:.2f} ms",
                        model_title(models, index), static_cast<double>(model.bytes) / 1e6,
                        model.median_milliseconds);
    if (model.loss.score) html += fmt::format("<td class=number>{:.2f}", 100 * model.loss.score->value);
    html += fmt::format("<td class=number>{:.2f}<td class=number>{:.2f}%<td class=number>{}\n",
                        model.loss.drop(), 100 * model.loss.agreement.value, model.loss.changed.size());
  }
  return html + "</table>\n";
}

std::string bar_plot(std::string_view title, std::span<const ComparedModel> models,
                     double (*value_of)(const ComparedModel&)) {
  constexpr double kLongestBar = 230;
  constexpr size_t kRowHeight = 24;
  double largest = 1e-9;
  for (const ComparedModel& model : models) largest = std::max(largest, value_of(model));
  std::string html = fmt::format(
      R"(<figure><figcaption>{0}</figcaption><svg role="img" aria-label="{0}" viewBox="0 0 300 {1}">)", title,
      kRowHeight * models.size() + 4);
  for (size_t index = 0; index < models.size(); ++index) {
    const double value = value_of(models[index]);
    const double length = std::max(1.0, kLongestBar * value / largest);
    const size_t top = 4 + index * kRowHeight;
    html += fmt::format(R"(<rect class="{}" y="{}" width="{:.1f}" height="18"><title>{}</title></rect>)",
                        colour_class(index), top, length, html_text(models[index].path));
    html += fmt::format(R"(<text x="{:.1f}" y="{}">{:.2f}</text>)", length + 6, top + 13, value);
  }
  return html + "</svg></figure>\n";
}

/// A line for each model, on a logarithmic axis from 0.01% to 100%.
std::string layer_plot(std::span<const ComparedModel> models) {
  constexpr double kLeft = 50;
  constexpr double kRight = 950;
  const auto height_of = [](double error) { return 10 - 55 * std::log10(std::clamp(error, 1e-4, 1.0)); };
  std::string html = R"(<svg role="img" aria-label="Error of each layer" viewBox="0 0 960 255">)";
  for (const double level : {1.0, 0.1, 0.01, 0.001, 0.0001}) {
    html += fmt::format(
        R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/><text x="{3}" y="{2:.1f}" dy="4" text-anchor="end">{4:g}%</text>)",
        kLeft, kRight, height_of(level), kLeft - 6, 100 * level);
  }
  html += fmt::format(
      R"(<text x="{}" y="250">first layer</text><text x="{}" y="250" text-anchor="end">last layer</text>)",
      kLeft, kRight);
  for (size_t index = 1; index < models.size(); ++index) {
    const std::vector<quantize::LayerError>& layers = models[index].layers;
    std::string points;
    html += fmt::format(R"(<g class="{}">)", colour_class(index));
    for (size_t layer = 0; layer < layers.size(); ++layer) {
      const double x =
          kLeft + (kRight - kLeft) * (static_cast<double>(layer) + 0.5) / static_cast<double>(layers.size());
      const double y = height_of(layers[layer].output_error);
      points += fmt::format("{:.1f},{:.1f} ", x, y);
      html += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3"><title>{}: {:.2f}%</title></circle>)", x,
                          y, html_text(layers[layer].name), 100 * layers[layer].output_error);
    }
    html += fmt::format(R"(<polyline points="{}"/></g>)", points);
  }
  return html + "</svg>\n";
}

std::string layers_table(const ComparedModel& model) {
  const std::vector<quantize::LayerError> worst = model.worst_layers(kLayersOnPage);
  if (worst.empty()) return "";
  std::string html =
      "<h3>Layers that lose most</h3><table><tr><th>layer<th>operator<th class=number>error in<th "
      "class=number>error out\n";
  for (const quantize::LayerError& layer : worst) {
    html += fmt::format("<tr><td>{}<td>{}<td class=number>{:.2f}%<td class=number>{:.2f}%\n",
                        html_text(layer.name), html_text(layer.operation), 100 * layer.input_error,
                        100 * layer.output_error);
  }
  return html + "</table>\n";
}

std::string changes_table(const ComparedModel& model) {
  const std::vector<ChangedRow>& rows = model.changed_rows;
  if (rows.empty()) return "<p>No answer changed.</p>\n";
  std::string html =
      "<h3>Rows whose answer changed</h3><table><tr><th>row<th>text<th>label<th>reference<th>this model\n";
  for (const ChangedRow& row : io::at_most(kChangedRowsOnPage, rows)) {
    html +=
        fmt::format("<tr><td class=number>{}<td>{}<td class=short>{}<td class=short>{}<td class=short>{}\n",
                    html_text(row.place.substr(row.place.rfind(',') + 1)), html_text(row.text),
                    html_text(row.label), html_text(row.before), html_text(row.after));
  }
  html += "</table>\n";
  if (rows.size() > kChangedRowsOnPage)
    html += fmt::format("<p>And {} more, which --json lists.</p>\n", rows.size() - kChangedRowsOnPage);
  return html;
}

}  // namespace

std::string comparison_page(std::span<const ComparedModel> models, std::string_view data) {
  std::string html = page_head("textlite compare");
  html += fmt::format(
      "<h1>Comparison of {} models</h1><p>On {} rows of {}. The first model is the reference.</p>\n",
      models.size(), models[0].loss.rows, html_text(data));
  html += summary_table(models) + "<div class=plots>\n";
  html += bar_plot("Size in MB", models,
                   [](const ComparedModel& model) { return static_cast<double>(model.bytes) / 1e6; });
  html += bar_plot("Milliseconds a row", models,
                   [](const ComparedModel& model) { return model.median_milliseconds; });
  html += bar_plot("Points lost", models, [](const ComparedModel& model) { return model.loss.drop(); }) +
          "</div>\n";
  if (std::ranges::any_of(models, [](const ComparedModel& model) { return !model.layers.empty(); })) {
    html +=
        "<h2>Error through the model</h2><p>The root mean square error of each layer's result, as a share of "
        "the reference's. Point at a dot for the layer's name.</p>\n" +
        layer_plot(models);
  }
  for (size_t index = 1; index < models.size(); ++index) {
    html += fmt::format("<h2>{}</h2>\n{}{}", model_title(models, index), layers_table(models[index]),
                        changes_table(models[index]));
  }
  return html + "</body></html>\n";
}

}  // namespace textlite::jobs

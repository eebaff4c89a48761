#include "cli/input_flags.h"
#include "cli/output.h"
#include "device/base/error.h"
#include "tools/jobs/comparison.h"

namespace textlite::cli {
namespace {

void print_comparison_summary(std::span<const jobs::ComparedModel> models) {
  const quantize::AccuracyLoss& reference = models[0].loss;
  std::vector<std::string> header = {"model", "size", "time a row", reference.agreement.measure,
                                     "rows changed"};
  if (reference.score) header.insert(header.end(), {reference.score->metric, "points lost"});
  Table table(header);
  for (const jobs::ComparedModel& model : models) {
    const quantize::AccuracyLoss& loss = model.loss;
    std::vector<std::string> cells = {model.path, readable_size(model.bytes),
                                      fmt::format("{:.2f} ms", model.median_milliseconds),
                                      fmt::format("{:.2f}%", 100 * loss.agreement.value),
                                      fmt::format("{} of {}", loss.changed.size(), loss.rows)};
    if (loss.score) {
      cells.insert(cells.end(),
                   {fmt::format("{:.2f}", 100 * loss.score->value), fmt::format("{:.2f}", loss.drop())});
    }
    table.add(cells);
  }
  table.print();
}

void print_comparison_details(const jobs::ComparedModel& model) {
  constexpr size_t kShown = 5;
  constexpr int kTextWidth = 56;
  constexpr int kAnswerWidth = 24;
  if (model.changed_rows.empty() && model.worst_layers(1).empty()) return;
  print_line(fmt::format("\n{}", printable(model.path)));
  Table rows({"changed row", "reference", "this model"});
  for (const jobs::ChangedRow& row : io::at_most(kShown, model.changed_rows)) {
    rows.add({shortened(row.text.empty() ? row.place : row.text, kTextWidth),
              shortened(row.before, kAnswerWidth), shortened(row.after, kAnswerWidth)});
  }
  if (!model.changed_rows.empty()) rows.print("  ");
  if (model.changed_rows.size() > kShown) {
    print_line(
        fmt::format("  and {} more, which --json and --html list", model.changed_rows.size() - kShown));
  }
  Table layers({"layers that lose most", "error in", "error out"});
  for (const quantize::LayerError& layer : model.worst_layers(kShown)) {
    layers.add({shortened(layer.name, kTextWidth), fmt::format("{:.2f}%", 100 * layer.input_error),
                fmt::format("{:.2f}%", 100 * layer.output_error)});
  }
  if (!model.worst_layers(1).empty()) layers.print("  ");
}

class CompareCommand final : public Command {
  void declare(Flags& flags) override {
    flags.add("MODEL", options_.models, "Two .tflite files or more; the first is the reference").required();
    flags.add("--data FILE", options_.data, "The rows to compare them on, with labels or without").required();
    flags.add("--html FILE", options_.html, "Also write a self-contained page with plots");
    flags.add_json(json_);
    flags.add_threads(options_.threads);
    add_column_flags(flags, options_.columns);
  }

  void run(Reporter& reporter) override {
    const std::vector<jobs::ComparedModel> models = jobs::compare_models(options_, reporter);
    if (json_) {
      for (const jobs::ComparedModel& model : models) print_line(to_json(model));
      return;
    }
    print_comparison_summary(models);
    for (const jobs::ComparedModel& model : models) print_comparison_details(model);
  }

  jobs::ComparisonOptions options_;
};

const Registration<CompareCommand> kCompareCommand(
    {"compare", "Show what a quantized model lost: size, speed, score, rows and layers",
     "textlite compare float.tflite int8.tflite int4.tflite --data dev.tsv\n"
     "textlite compare float.tflite int8.tflite --data dev.tsv --html report.html"});

}  // namespace
}  // namespace textlite::cli


#include "cli/command_line.h"
#include "cli/input_flags.h"
#include "cli/output.h"
#include "device/base/error.h"
#include "tools/jobs/training.h"

namespace textlite::cli {
namespace {

constexpr size_t kShownWeaknesses = 5;
constexpr int kShownLabelWidth = 44;

std::string as_percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string ngrams_in_words(const train::Hyperparameters& settings, const char* unit) {
  if (settings.ngrams.longest == 1) return fmt::format("single {}", unit);
  return fmt::format("n-grams of {} to {} {}", settings.ngrams.shortest, settings.ngrams.longest, unit);
}

void print_weaknesses(const train::Report& report) {
  if (report.labels.empty() || report.labels[0].f1() == 1) return;
  Table labels({"weakest labels", "rows", "precision", "recall"});
  for (const evaluate::LabelScore& quality : io::at_most(kShownWeaknesses, report.labels)) {
    labels.add({shortened(quality.label, kShownLabelWidth), std::to_string(quality.expected),
                as_percent(quality.precision()), as_percent(quality.recall())});
  }
  print_line("");
  labels.print();
  if (report.confusions.empty()) return;
  Table confusions({"commonest confusions", "taken for", "rows"});
  for (const auto& [label, taken_for, rows] : io::at_most(kShownWeaknesses, report.confusions)) {
    confusions.add(
        {shortened(label, kShownLabelWidth), shortened(taken_for, kShownLabelWidth), std::to_string(rows)});
  }
  print_line("");
  confusions.print();
}

void print_training(const jobs::TrainOptions& options, const jobs::TrainResult& result) {
  Table table;
  table.add({"wrote", fmt::format("{}, {}, in {:.1f} s", options.output, readable_size(result.bytes),
                                  result.seconds)});
  table.add(
      {"data", fmt::format("{} rows, {} labels{}{}", result.rows, result.labels,
                           result.multi_label ? ", any number a row" : "",
                           result.skipped_rows > 0 ? fmt::format(", {} skipped", result.skipped_rows) : "")});
  if (const auto& ngrams = result.ngrams) {
    table.add(
        {"model", fmt::format("{}, {} dimensions in {} bits{}, {} epochs",
                              ngrams_in_words(*ngrams, result.ngram_unit), ngrams->fit.width,
                              8 / ngrams->block, ngrams->pruned ? ", pruned" : "", ngrams->fit.epochs)});
  } else {
    table.add({"model", "a head on " + options.encoder.name});
  }
  if (const train::Report& report = result.validation; report.rows > 0) {
    table.add({report.metric, fmt::format("{} on {} held-out rows", as_percent(report.value), report.rows)});
  }
  const char* advice = result.runs_on.litert ? "" : "; for stock LiteRT, give --target litert";
  table.add({"runs on", result.runs_on.summary + advice});
  table.print();
  print_weaknesses(result.validation);
}

class TrainCommand final : public Command {
  void declare(Flags& flags) override {
    flags
        .add("DATA", options_.data,
             "Labelled texts: a data file, or a folder for each label; - is standard input")
        .required();
    flags.add("OUTPUT", options_.output, "The .tflite file to write").required();
    flags.add_choice(
        "--target", options_.target, jobs::kTrainTargets,
        "mediapipe (default) takes the raw text; litert has builtin operators alone, and runs in both");
    flags.add_parsed(
        "--max-size SIZE", [this](const std::string& text) { options_.max_bytes = jobs::parse_size(text); },
        "Find the best model under this size, such as 500kB");
    flags.add_parsed(
        "--quantize MODE", [this](const std::string& text) { options_.mode = quantize::parse_mode(text); },
        "auto (default), int8 or int4; with --encoder, auto, int8-dynamic, int4, fp16 or float32");
    flags.add("--encoder MODEL", options_.encoder.name,
              "Train a head on this frozen sentence encoder: a hub name or a folder");
    flags.add("--revision NAME", options_.encoder.revision, "The encoder's branch, tag or commit");
    flags.add("--cache-dir FOLDER", options_.encoder.cache_dir,
              "Where downloads are kept, in place of Hugging Face's cache");
    flags.add_choice(
        "--task TASK", options_.identifies_languages, jobs::kTrainTasks,
        "text-classification (default), or language-identification where the labels are languages");
    flags.add("--seed", options_.seed,
              "Another number holds out other rows, and gives another model (default: 0)");
    flags.add_json(json_);
    flags.add_threads(options_.threads);
    add_column_flags(flags, options_.columns);
  }

  void run(Reporter& reporter) override {
    const jobs::TrainResult result = jobs::train_model(options_, reporter);
    json_ ? print_line(to_json(result)) : print_training(options_, result);
  }

  jobs::TrainOptions options_;
};

const Registration<TrainCommand> kTrainCommand(
    {"train", "Train a small text classifier from labelled texts",
     "textlite train tickets.csv tickets.tflite\n"
     "textlite train tickets.csv tickets.tflite --max-size 500kB --target litert\n"
     "textlite train tickets.csv tickets.tflite --encoder sentence-transformers/all-MiniLM-L6-v2"});

}  // namespace
}  // namespace textlite::cli

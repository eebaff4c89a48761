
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

std::string ngrams_in_words(const train::Hyperparameters& settings) {
  const std::string ngrams =
      fmt::format("n-grams of {} to {} characters", settings.ngrams.shortest, settings.ngrams.longest);
  if (settings.ngrams.of_words) return "an index of words";
  if (settings.is_index) return "an index of " + ngrams;
  return fmt::format("{}, {} dimensions in {} bits{}, {} epochs", ngrams, settings.fit.width,
                     8 / settings.block, settings.pruned ? ", pruned" : "", settings.fit.epochs);
}

void add_columns(const io::ColumnNames& columns, Table& table) {
  constexpr size_t kShownColumns = 12;
  const auto listed = [](const std::vector<std::string>& names) {
    const auto shown = [](const std::string& name) { return shortened(name, kShownLabelWidth); };
    return io::join(io::at_most(kShownColumns, names), ", ", shown) +
           (names.size() > kShownColumns ? ", …" : "");
  };
  if (columns.texts.size() > 1) {
    table.add({"reads", listed(columns.texts) + "; in an app, join them in this order with U+001F"});
  } else if (!columns.texts.empty() && !columns.unused.empty()) {
    table.add({"reads", listed(columns.texts)});
  }
  if (!columns.unused.empty())
    table.add({"left out", listed(columns.unused) + "; to read more, give --text-column for each"});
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

void add_tuning(const train::TuningSummary& tuning, Table& table) {
  const train::EncoderSize& size = tuning.size;
  if (size.tokens < size.tokens_before || size.layers < size.layers_before ||
      size.mode == quantize::Mode::Int4) {
    table.add({"size", fmt::format("{} of {} layers, {} of {} tokens, {}", size.layers, size.layers_before,
                                   size.tokens, size.tokens_before, name_of(size.mode))});
  }
  const tune::Recipe& recipe = tuning.recipe;
  table.add(
      {"tuning", fmt::format("{}, {} epochs of {} rows a step, at a rate of {:.2g}",
                             recipe.contrasts_pairs ? "on pairs" : "plain",
                             recipe.last_epoch.value_or(recipe.epochs), recipe.batch_size, recipe.rate)});
  if (!tuning.frozen_value) return;
  table.add(
      {"compared",
       fmt::format("tuned {}, frozen {}{}", as_percent(tuning.tuned_value), as_percent(*tuning.frozen_value),
                   tuning.ngram_value ? ", n-grams " + as_percent(*tuning.ngram_value) : "")});
}

std::string data_in_words(const jobs::TrainResult& result) {
  std::string words = fmt::format("{} {}", result.rows, result.has_pairs ? "pairs" : "rows");
  if (result.taught_rows > 0) words += fmt::format(" ({} labelled by the teacher)", result.taught_rows);
  words += result.task == jobs::TrainTask::Regression
               ? ", each with a score"
               : fmt::format(", {} {}", result.labels,
                             result.task == jobs::TrainTask::Tagging ? "tags" : "labels");
  if (result.multi_label) words += ", any number a row";
  return result.skipped_rows > 0 ? fmt::format("{}, {} skipped", words, result.skipped_rows) : words;
}

void print_training(const jobs::TrainOptions& options, const jobs::TrainResult& result) {
  Table table;
  table.add({"wrote", fmt::format("{}, {}, in {:.1f} s", options.output, readable_size(result.bytes),
                                  result.seconds)});
  table.add({"data", data_in_words(result)});
  add_columns(result.columns, table);
  const bool is_tuned = result.tuning && result.tuning->is_kept;
  table.add({"model", result.ngrams ? ngrams_in_words(*result.ngrams)
                      : is_tuned    ? options.encoder.name + ", tuned"
                                    : "a head on " + options.encoder.name});
  if (result.tuning) add_tuning(*result.tuning, table);
  const train::Report& report = result.validation;
  if (report.rows > 0)
    table.add({report.metric, fmt::format("{} on {} held-out rows", as_percent(report.value), report.rows)});
  if (result.none_label && report.known_rows > 0) {
    const double cost = static_cast<double>(report.rejected_rows) / static_cast<double>(report.known_rows);
    table.add({"none", fmt::format("'{}', which {} of the held-out rows with another label got",
                                   shortened(*result.none_label, kShownLabelWidth), as_percent(cost))});
  }
  table.add({"runs on", result.runs_on.summary});
  table.print();
  print_weaknesses(result.validation);
}

void add_tuning_flags(Flags& flags, train::TuningOptions& options) {
  flags.start_group("Tuning (chosen from the data, unless given)");
  flags.add_choice("--recipe", options.contrasts_pairs, train::kRecipes,
                   "pairs also draws texts of one label together, which suits few rows");
  flags.add("--epochs", options.epochs, "The most passes over the rows");
  flags.add("--learning-rate RATE", options.rate, "The encoder's highest rate, such as 5e-5");
  flags.add("--batch-size", options.batch_size, "The rows of one step");
  flags.add("--weight-decay RATE", options.weight_decay, "AdamW's (default: 0.01)");
  flags.add("--dropout SHARE", options.dropout, "Of each layer's output (default: 0.1)");
  flags.add_choice("--precision", options.precision, train::kPrecisions,
                   "Of the matrix products (default: bfloat16 where the processor has it)");
  flags.add_parsed(
      "--max-memory SIZE", [&options](const std::string& text) { options.max_memory = io::parse_size(text); },
      "Refuse to start a job that needs more (default: the machine's)");
  flags.add("--save-every SECONDS", options.save_seconds,
            "How often to save what resuming needs (default: 60)");
}

class TrainCommand final : public Command {
  void declare(Flags& flags) override {
    flags
        .add("DATA", options_.data,
             "Labelled texts: a data file, or a folder for each label; - is standard input")
        .required();
    flags.add("OUTPUT", options_.output, "The .tflite file to write").required();
    flags.add("--none-label NAME", options_.none_label,
              "Add this answer, for texts that have none of the labels; rows may be examples of it");
    flags.add("--none-rate SHARE", options_.none_rate,
              "The share of known texts that may get it (default: 0.05)");
    flags.add_parsed(
        "--max-size SIZE", [this](const std::string& text) { options_.max_bytes = io::parse_size(text); },
        "Find the best model under this size, such as 500kB");
    flags.add_parsed(
        "--quantize MODE", [this](const std::string& text) { options_.mode = quantize::parse_mode(text); },
        "auto (default), int8 or int4; with --encoder, auto, int8-dynamic, int4, fp16 or float32");
    flags.add("--encoder MODEL", options_.encoder.name,
              "Tune this encoder, in place of n-grams: a hub name, a folder or a .tflite file");
    flags.add("--frozen", options_.is_frozen, "Leave the encoder as it is, and train only a head");
    flags.add("--teacher MODEL", options_.teacher,
              "Learn from this classifier too; DATA then needs no labels");
    flags.add("--unlabelled FILE", options_.unlabelled, "Further texts, for the teacher to label");
    flags.add_choice("--target", options_.target, jobs::kTrainTargets,
                     "With --encoder, `mediapipe` packs its metadata even where its answers will differ");
    flags.add("--revision NAME", options_.encoder.revision, "The encoder's branch, tag or commit");
    flags.add("--cache-dir FOLDER", options_.encoder.cache_dir,
              "Where downloads are kept, in place of Hugging Face's cache");
    flags.add_choice("--task TASK", options_.task, jobs::kTrainTasks,
                     "text-classification (default), language-identification, or with --encoder regression "
                     "or token-classification");
    flags.add("--word-lists FOLDER", options_.languages.word_lists,
              "For languages: also learn from these lists, such as en.txt, of one word a line");
    flags.add("--priors FILE", options_.languages.priors,
              "For languages: a table of each `language` and its `weight` (default: all alike)");
    flags.add("--seed", options_.seed,
              "Another number holds out other rows, and gives another model (default: 0)");
    flags.add_json(json_);
    flags.add_threads(options_.threads);
    add_tuning_flags(flags, options_.tuning);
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
     "textlite train tickets.csv tickets.tflite --max-size 500kB --none-label other\n"
     "textlite train issues.csv issues.tflite --text-column title --text-column body\n"
     "textlite train tickets.csv tickets.tflite --encoder sentence-transformers/all-MiniLM-L6-v2"});

}  // namespace
}  // namespace textlite::cli

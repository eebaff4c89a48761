#include <fmt/core.h>

#include <algorithm>

#include "cli/command_line.h"
#include "cli/input_flags.h"
#include "cli/output.h"
#include "tools/jobs/evaluation.h"

namespace textlite::cli {
namespace {

std::string as_percentage(double share) { return fmt::format("{:.2f}%", share * 100); }

void print_overall_score(const evaluate::Score& score) {
  const auto shown = [&](double value) {
    return score.metric == "spearman" ? fmt::format("{:.4f}", value) : as_percentage(value);
  };
  Table table;
  if (score.threshold) table.add({"threshold", fmt::format("{}", *score.threshold)});
  table.add({score.metric, shown(score.value)});
  for (evaluate::Figure figure : score.details) {
    std::replace(figure.name.begin(), figure.name.end(), '_', ' ');
    table.add({figure.name, shown(figure.value)});
  }
  table.add({"rows", std::to_string(score.rows)});
  if (score.truncated > 0) table.add({"rows cut to fit", std::to_string(score.truncated)});
  table.print();
}

/// Of many labels, the weakest are the ones worth reading.
void print_label_scores(std::vector<evaluate::LabelScore> labels) {
  constexpr size_t kLabelsShown = 12;
  constexpr int kLabelWidth = 48;
  const size_t count = labels.size();
  if (count > kLabelsShown) {
    std::ranges::stable_sort(labels, {}, &evaluate::LabelScore::f1);
    labels.resize(kLabelsShown);
  }
  Table table({"label", "precision", "recall", "f1", "support"});
  for (const evaluate::LabelScore& label : labels) {
    table.add({shortened(label.label, kLabelWidth), as_percentage(label.precision()),
               as_percentage(label.recall()), as_percentage(label.f1()), std::to_string(label.expected)});
  }
  print_line("");
  table.print();
  if (count > kLabelsShown)
    print_line(fmt::format("These are the weakest of {} labels; --json has them all.", count));
}

class EvalCommand final : public Command {
  void declare(Flags& flags) override {
    flags.add("MODEL", path_, "A .tflite file").required();
    flags.add("DATA", options_.data, "A labelled data file or folder; - is standard input").required();
    add_model_flags(flags, model_options_);
    flags.add_json(json_);
    flags.add_threads(threads_);
    add_evaluation_flags(flags, options_);
  }

  void run(Reporter& reporter) override {
    for (const std::string& output : {options_.errors, options_.html}) {
      if (!output.empty()) io::protect_inputs(output, {path_});
    }
    options_.model_path = path_;
    options_.threads = threads_;
    Session session(Model::load(path_, model_options_), threads_);
    const evaluate::Score score = jobs::evaluate_model(session, options_, reporter);
    if (json_) return print_line(jobs::to_json(score));
    print_overall_score(score);
    if (!score.labels.empty()) print_label_scores(score.labels);
  }

  std::string path_;
  ModelOptions model_options_;
  jobs::EvaluationOptions options_;
  int threads_ = 1;
};

const Registration<EvalCommand> kEvalCommand(
    {"eval", "Score a model on labelled data",
     "textlite eval sst2.tflite dev.tsv\n"
     "textlite eval intents.tflite test.csv --label-column category --json\n"
     "textlite eval intents.tflite test.csv --min-precision 0.98 --errors wrong.csv --html report.html\n"
     "textlite eval minilm.tflite queries.jsonl --index help.index --mode keywords"});

}  // namespace
}  // namespace textlite::cli

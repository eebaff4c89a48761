#include "tools/inspect/runs_on.h"

#include "device/base/error.h"
#include "device/tasks/session.h"
#include "tools/evaluate/agreement.h"
#include "tools/io/file_system.h"
#include "tools/mediapipe/app_verdicts.h"
#include "tools/mediapipe/support.h"
#include "tools/quantize/input_set.h"

namespace textlite::inspect {
namespace {

constexpr size_t kAgreementRows = 500;

quantize::InputSet rows_to_compare(const ModelFile& file, const AgreementRows& rows) {
  // A pipe cannot be read a second time.
  if (rows.path.empty() || rows.path == "-" || io::kind_of(rows.path) == io::PathKind::Other) {
    return quantize::built_in_inputs(file);
  }
  Reporter silent;  // the command has warned about this file already
  return quantize::read_input_set(file, {.path = rows.path, .columns = rows.columns, .draw = kAgreementRows},
                                  silent);
}

std::vector<Prediction> answers_to(const quantize::InputSet& inputs, const ModelFile& file, bool as_mediapipe,
                                   int threads, Reporter& reporter) {
  Session session(Model(file, {.mediapipe_tokenizer = as_mediapipe}), threads);
  const Description& model = session.model().description();
  std::vector<Example> examples;
  for (const io::Row& row : inputs.rows) {
    Example& example = examples.emplace_back(Example{.text = row.text});
    if (!row.pair || model.task() == Task::FeatureExtraction) continue;
    // The best that an app can do with a pair is to join it.
    if (as_mediapipe && model.task() == Task::TextClassification) {
      example.text += " " + *row.pair;
    } else {
      example.pair = row.pair;
    }
  }
  std::vector<Prediction> answers;
  session.predict_each(examples, {}, [&](size_t index, Prediction&& answer) {
    answers.push_back(std::move(answer));
    reporter.progress("Comparing with MediaPipe's tokens", index + 1, examples.size());
  });
  return answers;
}

/// Returns it in words.
std::string measure_agreement(const verdicts::InspectedModel& model, const AgreementRows& rows,
                              RunsOn& result, Reporter& reporter) {
  const quantize::InputSet inputs = rows_to_compare(model.file, rows);
  if (mediapipe::scores_pairs(model.description.manifest) && !inputs.rows[0].pair) {
    return "give --data with pairs to measure the agreement";
  }
  const evaluate::Agreement agreement =
      evaluate::agreement(model.description, answers_to(inputs, model.file, false, rows.threads, reporter),
                          answers_to(inputs, model.file, true, rows.threads, reporter));
  io::JsonWriter json;
  json.begin_object().field("measure", agreement.measure).field("value", agreement.value);
  result.mediapipe_agreement =
      json.field("rows", inputs.size()).field("data", inputs.source).end_object().text();
  return fmt::format("agreement {:.2f}%, {}, on {} rows of {}", 100 * agreement.value, agreement.measure,
                     inputs.size(), inputs.source);
}

}  // namespace

AgreementRows rows_of(const quantize::QuantizationOptions& options) {
  return {options.data.empty() ? options.calibration_dataset : options.data, options.columns,
          options.threads};
}

RunsOn where_it_runs(const ModelFile& file, const std::string& path, bool targets_mediapipe,
                     const AgreementRows& rows, Reporter& reporter) {
  const auto model = verdicts::InspectedModel::of(file, path);
  const verdicts::Verdict litert = verdicts::on_litert(model);
  const verdicts::Verdict tasks = mediapipe::on_mediapipe(model);
  const Release oldest = oldest_runtime(file).release;
  RunsOn result{litert.runs, tasks.runs, oldest.to_string()};

  std::string caveat = tasks.difference.empty() ? "" : "with other answers, because " + tasks.difference;
  if (targets_mediapipe && !model.description.manifest.tokenizer.empty() &&
      find_tokenizer(model.graph_info())) {
    caveat += (caveat.empty() ? "" : "; ") + measure_agreement(model, rows, result, reporter);
  }
  if (!tasks.difference.empty()) reporter.warn(fmt::format("MediaPipe runs {} {}", path, caveat));
  // The notes on a text encoder are about rare texts, and are left to `inspect`.
  if (caveat.empty() && !tasks.notes.empty() && model.description.manifest.tokenizer.empty())
    caveat = tasks.notes[0];
  if (!caveat.empty()) caveat = " (" + caveat + ")";

  std::string& line = result.summary;
  const auto add = [&](const char* separator, const std::string& text) {
    line += (line.empty() ? "" : separator) + text;
  };
  if (verdicts::on_textlite(model).runs) line = "textlite";
  if (litert.runs) {
    add(", ", fmt::format("stock LiteRT from {} (TensorFlow Lite {})", verdicts::first_package_with(oldest),
                          result.oldest_litert));
  }
  if (tasks.runs) add(", ", "stock MediaPipe" + caveat);
  if (!litert.runs) add("; ", "not LiteRT, because " + litert.reason);
  if (!tasks.runs) add("; ", "not MediaPipe, because " + tasks.reason + caveat);
  return result;
}

void RunsOn::add_to(io::JsonWriter& json) const {
  json.key("runs_on").begin_object().field("litert", litert).field("mediapipe", mediapipe).end_object();
  litert ? json.field("oldest_litert", oldest_litert) : json.key("oldest_litert").null();
  json.field("runs_on_summary", summary);
  if (!mediapipe_agreement.empty()) json.key("mediapipe_agreement").raw(mediapipe_agreement);
}

}  // namespace textlite::inspect

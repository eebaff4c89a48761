#include "tools/jobs/evaluation.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/base/output_file.h"
#include "tools/io/batches.h"
#include "tools/io/json_writer.h"
#include "tools/io/option_checks.h"

namespace textlite::jobs {

namespace {

/// A multi-label model's weaker labels would fill the memory, and no useful threshold lies among them.
constexpr float kLeastScoreOnCurves = 0.001F;

void check_evaluation_options(const EvaluationOptions& options) {
  io::require_usage(!options.data.empty(), "the name of the data file is empty");
  io::require_usage(!options.threshold || !options.min_precision,
                    "give --threshold or --min-precision, not both");
  io::require_between("--min-precision", options.min_precision, 0, 1);
  io::require_usage(options.columns.id_column.empty() || !options.errors.empty(),
                    "--id-column needs --errors FILE");
  io::require_usage(options.errors.empty() || options.errors != options.html,
                    "give --errors and --html different files");
  for (const std::string& output : {options.errors, options.html}) {
    if (output.empty()) continue;
    if (output.ends_with(".tflite") || output == "-")
      fail(ErrorCode::Usage, "'{}' is no name for a report; give one such as wrong.csv or report.html",
           output);
    io::protect_inputs(output, {options.data, options.choices.file});
  }
}

/// A model that ranks the choices is scored as a classifier with those labels.
Description as_classifier_of(std::vector<std::string> choices, bool is_multi_label) {
  io::require_usage(choices.size() > 1, "give two choices or more, to score a model on");
  Description classifier;
  classifier.manifest.task = Task::TextClassification;
  classifier.manifest.labels = std::move(choices);
  classifier.manifest.score_function = is_multi_label ? ScoreFunction::Sigmoid : ScoreFunction::Softmax;
  return classifier;
}

}  // namespace

evaluate::Score evaluate_model(Session& session, const EvaluationOptions& options, Reporter& reporter) {
  check_evaluation_options(options);
  if (!options.index.empty()) return evaluate_search(session, options, reporter);
  io::require_usage(!options.search.is_given(), "--mode, --rerank and --candidates need --index FILE");
  if (const std::string& why = session.model().preprocessor().why_only_tensors(); !why.empty()) {
    fail(ErrorCode::BadInput, "{}, so it cannot be scored on a data file", why);
  }
  const Description& loaded = session.model().description();
  const std::vector<std::string> choices =
      options.choices.read(loaded, options.predict, options.columns.encoding, reporter);
  const Description model = choices.empty() ? loaded : as_classifier_of(choices, options.predict.multi_label);

  const bool needs_curves = options.min_precision || !options.html.empty();
  const std::unique_ptr<evaluate::Scorer> scorer = evaluate::Scorer::create(
      model,
      std::min(options.threshold.value_or(1), needs_curves ? kLeastScoreOnCurves : kMultiLabelThreshold));
  std::optional<OutputFile> errors;
  std::optional<OutputFile> page;
  if (!options.errors.empty()) errors.emplace(options.errors);
  if (!options.html.empty()) page.emplace(options.html);
  std::optional<evaluate::Decisions> decisions;
  if (needs_curves || options.threshold || errors) decisions.emplace(model, errors || page);

  uint64_t done = 0;
  const auto add = [&](const io::Row& row, Prediction&& prediction) {
    evaluate::Judgement judgement = scorer->add(row, prediction);
    if (decisions) decisions->add(row, std::move(judgement));
    reporter.progress("Scoring rows", ++done, 0);
  };
  const auto score_rows = [&](std::span<io::Row> rows) {
    evaluate::predict_rows(session, rows, options.prompt, options.predict, reporter, add);
  };
  io::for_each_batch({.input = options.data, .columns = options.columns},
                     evaluate::needs_of(model, io::Need::Required), reporter, [&](std::span<io::Row> rows) {
                       evaluate::with_shared_inputs(rows, std::nullopt, choices, score_rows);
                     });
  reporter.progress("Scoring rows", done, done);

  evaluate::Score score = in_context(options.data, [&] { return scorer->result(); });
  for (const std::string& warning : score.warnings) reporter.warn(warning);
  if (!decisions) return score;

  std::optional<float> threshold = options.threshold;
  if (options.min_precision) threshold = decisions->threshold_for(*options.min_precision);
  if (threshold) score = decisions->recount(std::move(score), *threshold);
  if (errors) {
    errors->write(evaluate::wrong_rows_file(
        decisions->wrong_rows(threshold.value_or(decisions->usual_threshold())), options.errors));
  }
  if (page) page->write(evaluation_page(score, *decisions, options.data));
  if (errors) errors->commit();
  if (page) page->commit();
  return score;
}

std::string to_json(const evaluate::Score& score) {
  io::JsonWriter json;
  json.begin_object().field("rows", score.rows).field("metric", score.metric).field("value", score.value);
  if (score.threshold) json.field("threshold", *score.threshold);
  for (const evaluate::Figure& figure : score.details) json.field(figure.name, figure.value);
  json.field("truncated_rows", score.truncated);
  if (!score.labels.empty()) evaluate::write_json(score.labels, json.key("labels"));
  return json.end_object().text();
}

}  // namespace textlite::jobs

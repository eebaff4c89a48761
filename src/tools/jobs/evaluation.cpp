#include "tools/jobs/evaluation.h"

#include "device/base/error.h"
#include "tools/evaluate/examples.h"
#include "tools/io/batches.h"
#include "tools/io/json_writer.h"
#include "tools/io/option_checks.h"

namespace textlite::jobs {

evaluate::Score evaluate_model(Session& session, const EvaluationOptions& options, Reporter& reporter) {
  const Description& model = session.model().description();
  if (const std::string& why = session.model().preprocessor().why_only_tensors(); !why.empty()) {
    fail(ErrorCode::BadInput, "{}, so it cannot be scored on a data file", why);
  }
  const std::unique_ptr<evaluate::Scorer> scorer = evaluate::Scorer::create(model);

  uint64_t done = 0;
  const auto add = [&](const io::Row& row, Prediction&& prediction) {
    scorer->add(row, prediction);
    reporter.progress("Scoring rows", ++done, 0);
  };
  io::require_usage(!options.data.empty(), "the name of the data file is empty");
  io::for_each_batch({.input = options.data, .columns = options.columns},
                     evaluate::needs_of(model, io::Need::Required), reporter, [&](std::span<io::Row> rows) {
                       evaluate::predict_rows(session, rows, options.prompt,
                                              {.always_answer = options.always_answer}, reporter, add);
                     });
  reporter.progress("Scoring rows", done, done);

  evaluate::Score score = in_context(options.data, [&] { return scorer->result(); });
  for (const std::string& warning : score.warnings) reporter.warn(warning);
  return score;
}

std::string to_json(const evaluate::Score& score) {
  io::JsonWriter json;
  json.begin_object().field("rows", score.rows).field("metric", score.metric).field("value", score.value);
  for (const evaluate::Figure& figure : score.details) json.field(figure.name, figure.value);
  json.field("truncated_rows", score.truncated);
  if (!score.labels.empty()) evaluate::write_json(score.labels, json.key("labels"));
  return json.end_object().text();
}

}  // namespace textlite::jobs

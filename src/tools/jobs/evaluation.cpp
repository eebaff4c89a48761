#include "tools/jobs/evaluation.h"

#include "device/base/error.h"
#include "tools/evaluate/examples.h"
#include "tools/io/json_writer.h"
#include "tools/jobs/running.h"

namespace textlite::jobs {

evaluate::Score evaluate_model(Session& session, const EvaluationOptions& options, Reporter& reporter) {
  const Description& model = session.model().description();
  if (const std::string& why = session.model().preprocessor().why_only_tensors(); !why.empty()) {
    fail(ErrorCode::BadInput, "{}, so it cannot be scored on a data file", why);
  }
  warn_of_unknown_prompt(model.manifest, options.prompt, reporter);
  const std::unique_ptr<evaluate::Scorer> scorer = evaluate::Scorer::create(model);
  io::Reader reader(options.data, evaluate::needs_of(model, io::Need::Required), options.columns);

  uint64_t done = 0;
  evaluate::for_each_batch(reader, [&](std::span<const io::Row> rows) {
    std::vector<Example> examples;
    for (const io::Row& row : rows) examples.emplace_back(evaluate::example_of(row)).prompt = options.prompt;
    session.predict_each(
        examples, {.always_answer = options.always_answer},
        [&](size_t index, Prediction&& prediction) {
          scorer->add(rows[index], prediction);
          reporter.progress("Scoring rows", ++done, 0);
        },
        [&] { reporter.poll(); });
  });
  reporter.progress("Scoring rows", done, done);

  if (reader.skipped_rows() > 0) reporter.warn(reader.skipped_message());
  evaluate::Score score = in_context(options.data, [&] { return scorer->result(); });
  for (const std::string& warning : score.warnings) reporter.warn(warning);
  return score;
}

std::string to_json(const evaluate::Score& score) {
  io::JsonWriter json;
  json.begin_object().field("rows", score.rows).field("metric", score.metric).field("value", score.value);
  for (const evaluate::Figure& figure : score.details) json.field(figure.name, figure.value);
  json.field("truncated_rows", score.truncated);
  if (!score.labels.empty()) {
    json.key("labels").begin_array();
    for (const evaluate::LabelScore& label : score.labels) {
      json.begin_object().field("label", label.label).field("precision", label.precision());
      json.field("recall", label.recall())
          .field("f1", label.f1())
          .field("support", label.expected)
          .end_object();
    }
    json.end_array();
  }
  return json.end_object().text();
}

}  // namespace textlite::jobs

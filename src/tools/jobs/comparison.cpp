#include "tools/jobs/comparison.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/base/output_file.h"
#include "device/tflite/reader.h"
#include "tools/io/option_checks.h"
#include "tools/io/text.h"

namespace textlite::jobs {
namespace {

constexpr size_t kLayersInJson = 10;

std::string raw_labels_of(const Prediction& prediction) {
  const std::vector<ScoredLabel>& labels = prediction.more[0].labels;
  return labels.empty() ? "none" : io::join(labels, ", ", &ScoredLabel::label);
}

std::vector<ChangedRow> describe_changes(const Description& model, const quantize::InputSet& inputs,
                                         const quantize::AccuracyLoss& loss,
                                         const quantize::ModelAnswers& reference,
                                         const quantize::ModelAnswers& answers) {
  std::vector<ChangedRow> changes;
  for (const size_t index : loss.changed) {
    const io::Row& row = inputs.rows[index];
    const Prediction& before = reference.predictions[index];
    const Prediction& after = answers.predictions[index];
    ChangedRow& change =
        changes.emplace_back(ChangedRow{row.place, row.image_path.empty() ? row.text : row.image_path,
                                        io::join(row.answers.empty() ? row.labels : row.answers, ", ")});
    if (before.outputs.empty() && (model.task() != Task::FeatureExtraction || before.similarity)) {
      change.before = evaluate::summary_of(model, row.text, before);
      change.after = evaluate::summary_of(model, row.text, after);
    } else if (!before.outputs.empty() && !before.more.empty() && !after.more.empty()) {
      change.before = raw_labels_of(before);
      change.after = raw_labels_of(after);
    } else {
      change.after = fmt::format("cosine {:.3f}", evaluate::agreement_of(model, before, after));
    }
  }
  return changes;
}

void require_comparable(const Model& reference, const Model& other, const ComparisonOptions& options,
                        const std::string& path) {
  const Description& first = reference.description();
  const Description& second = other.description();
  if (first.task() != second.task()) {
    fail(ErrorCode::BadInput, "{} is for {}, but {} is for {}; compare models of one task", options.models[0],
         name_of(first.task()), path, name_of(second.task()));
  }
  const auto width_of = [](const Description& model) {
    const Shape& shape = model.outputs[model.heads[0].output].tensor.shape;
    return shape.rank() == 0 ? 1 : shape[-1];
  };
  if (first.task() == Task::FeatureExtraction && width_of(first) != width_of(second)) {
    fail(ErrorCode::BadInput,
         "{} gives vectors of {} values and {} of {}, which have no cosine; score each with `textlite eval`",
         options.models[0], width_of(first), path, width_of(second));
  }
  if (first.labels() != second.labels()) {
    fail(ErrorCode::BadInput, "{} and {} have different labels; score each with `textlite eval`",
         options.models[0], path);
  }
}

std::vector<ComparedModel> try_each_model(const ComparisonOptions& options, Reporter& reporter) {
  std::vector<Model> models;
  for (const std::string& path : options.models) {
    models.push_back(Model::load(path));
    require_comparable(models.front(), models.back(), options, path);
  }
  const Model reference = models.front();
  const quantize::InputSet inputs = quantize::read_input_set(
      reference.file(), {options.data, options.columns, io::Need::IfPresent}, reporter);

  quantize::ModelAnswers reference_answers;
  std::vector<ComparedModel> results;
  for (size_t index = 0; index < models.size(); ++index) {
    ComparedModel& result = results.emplace_back(
        ComparedModel{options.models[index], map_model_file(options.models[index]).size()});
    Session session(std::move(models[index]), options.threads);
    const quantize::ModelAnswers answers =
        in_context(result.path, [&] { return answer_all(session, inputs, reporter); });
    if (index == 0) reference_answers = answers;
    result.median_milliseconds = median_milliseconds(session, inputs);
    result.loss = measure_loss(reference.description(), reference_answers, answers);
    result.changed_rows =
        describe_changes(reference.description(), inputs, result.loss, reference_answers, answers);
    if (index > 0) result.layers = measure_layer_errors(reference, session.model(), inputs, options.threads);
  }
  return results;
}

}  // namespace

std::vector<quantize::LayerError> ComparedModel::worst_layers(size_t count) const {
  std::vector<quantize::LayerError> worst = layers;
  std::erase_if(worst, [](const auto& layer) { return !(layer.loss() > 0); });
  std::ranges::stable_sort(worst, std::greater(), &quantize::LayerError::loss);
  worst.resize(std::min(count, worst.size()));
  return worst;
}

std::string to_json(const ComparedModel& model) {
  io::JsonWriter json;
  json.begin_object().field("model", model.path).field("bytes", model.bytes);
  json.field("median_ms", model.median_milliseconds);
  model.loss.add_to(json);
  json.key("changed_rows").objects(model.changed_rows, [&](const ChangedRow& row) {
    json.field("place", row.place).field("text", row.text).field("label", row.label);
    json.field("before", row.before).field("after", row.after);
  });
  json.key("worst_layers").objects(model.worst_layers(kLayersInJson), [&](const quantize::LayerError& layer) {
    json.field("name", layer.name).field("operator", layer.operation);
    json.field("input_error", layer.input_error).field("output_error", layer.output_error);
  });
  return json.end_object().text();
}

std::vector<ComparedModel> compare_models(const ComparisonOptions& options, Reporter& reporter) {
  if (options.html.ends_with(".tflite")) {
    fail(ErrorCode::Usage, "--html would write the page over {}; name a file such as report.html",
         options.html);
  }
  io::require_usage(options.models.size() >= 2, "give two models or more; the first is the reference");
  if (options.html.empty()) return try_each_model(options, reporter);

  io::protect_inputs(options.html, options.models);
  io::protect_inputs(options.html, {options.data});
  OutputFile page(options.html);
  std::vector<ComparedModel> models = try_each_model(options, reporter);
  page.write(comparison_page(models, options.data));
  page.commit();
  return models;
}

}  // namespace textlite::jobs

#include "tools/quantize/accuracy_loss.h"

#include <algorithm>
#include <chrono>

#include "device/base/error.h"
#include "device/tasks/values.h"

namespace textlite::quantize {
namespace {

constexpr size_t kRowsInBatch = 64;
constexpr size_t kTimedRows = 15;
/// Answers that are numbers, such as embeddings, count as changed below this agreement.
constexpr double kSameAnswer = 0.99;

}  // namespace

Example example_for(const Description& model, const InputSet& inputs, size_t index) {
  Example example = inputs.example(model, index);
  for (size_t input = 0; input < std::min(example.tensors.size(), model.inputs.size()); ++input) {
    TensorValue& value = example.tensors[input];
    const Tensor& wanted = model.inputs[input].tensor;
    if (value.type == wanted.type || value.type == DType::String) continue;
    const std::vector<float> reals = real_values(value.view(), {});
    value = tensor_of(std::vector<double>(reals.begin(), reals.end()), value.shape, wanted);
  }
  return example;
}

ModelAnswers answer_all(Session& session, const InputSet& inputs, Reporter& reporter) {
  const Description& model = session.model().description();
  const size_t batch_size = model.takes_pictures() ? 1 : kRowsInBatch;
  ModelAnswers answers;
  std::vector<Example> batch;
  for (size_t index = 0; index < inputs.size(); ++index) {
    batch.push_back(example_for(model, inputs, index));
    if (batch.size() < batch_size && index + 1 < inputs.size()) continue;
    session.predict_each(batch, {.raw = !inputs.tensors.empty()}, [&](size_t, Prediction&& prediction) {
      answers.predictions.push_back(std::move(prediction));
      reporter.progress("measuring", answers.predictions.size(), inputs.size());
    });
    batch.clear();
  }
  try {
    if (inputs.can_score(model)) answers.score = evaluate::score(model, inputs.rows, answers.predictions);
  } catch (const Error&) {
    if (!inputs.has_guessed_labels) throw;
  }
  return answers;
}

double median_milliseconds(Session& session, const InputSet& inputs) {
  std::vector<double> times;
  for (size_t index = 0; index < kTimedRows; ++index) {
    const Example example = example_for(session.model().description(), inputs, index % inputs.size());
    const auto start = std::chrono::steady_clock::now();
    session.predict(example, {.raw = !inputs.tensors.empty()});
    times.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

AccuracyLoss measure_loss(const Description& model, const ModelAnswers& reference,
                          const ModelAnswers& answers) {
  AccuracyLoss loss{.rows = answers.predictions.size(),
                    .agreement = evaluate::agreement(model, reference.predictions, answers.predictions),
                    .reference_score = reference.score,
                    .score = answers.score};
  std::vector<std::pair<double, size_t>> changes;
  for (size_t row = 0; row < loss.rows; ++row) {
    const double agreement =
        evaluate::agreement_of(model, reference.predictions[row], answers.predictions[row]);
    if (agreement < kSameAnswer) changes.emplace_back(agreement, row);
  }
  std::sort(changes.begin(), changes.end());
  for (const auto& [agreement, row] : changes) loss.changed.push_back(row);
  return loss;
}

double AccuracyLoss::drop() const {
  return 100 * (score && reference_score ? reference_score->value - score->value : 1 - agreement.value);
}

std::string AccuracyLoss::text() const {
  std::string text = fmt::format("{:.2f}% ({}), {} of {} rows changed", 100 * agreement.value,
                                 agreement.measure, changed.size(), rows);
  if (!score || !reference_score) return text;
  return fmt::format("{}; {} {:.2f} against {:.2f}", text, score->metric, 100 * score->value,
                     100 * reference_score->value);
}

void AccuracyLoss::add_to(io::JsonWriter& json) const {
  json.field("rows", rows).field("agreement", agreement.value).field("measure", agreement.measure);
  json.field("changed", changed.size()).field("drop", drop());
  if (!score || !reference_score) return;
  json.field("metric", score->metric)
      .field("value", score->value)
      .field("reference_value", reference_score->value);
}

}  // namespace textlite::quantize

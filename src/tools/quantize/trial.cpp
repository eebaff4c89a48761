#include "tools/quantize/trial.h"

#include <algorithm>
#include <chrono>

#include "device/base/error.h"
#include "device/tasks/values.h"

namespace textlite::jobs {
namespace {

constexpr size_t kRowsInTrialBatch = 64;
constexpr size_t kTimedRows = 15;
/// Answers that are numbers, such as embeddings, count as changed below this agreement.
constexpr double kSameAnswer = 0.99;

}  // namespace

Example example_for(const Description& model, const Probes& probes, size_t index) {
  Example example = probes.example(model, index);
  for (size_t input = 0; input < std::min(example.tensors.size(), model.inputs.size()); ++input) {
    TensorValue& value = example.tensors[input];
    const Tensor& wanted = model.inputs[input].tensor;
    if (value.type == wanted.type || value.type == DType::String) continue;
    const std::vector<float> reals = real_values(value.view(), {});
    value = tensor_of(std::vector<double>(reals.begin(), reals.end()), value.shape, wanted);
  }
  return example;
}

Trial run_trial(Session& session, const Probes& probes, Reporter& reporter) {
  const Description& model = session.model().description();
  const size_t batch_size = model.takes_pictures() ? 1 : kRowsInTrialBatch;
  Trial trial;
  std::vector<Example> batch;
  for (size_t index = 0; index < probes.size(); ++index) {
    batch.push_back(example_for(model, probes, index));
    if (batch.size() < batch_size && index + 1 < probes.size()) continue;
    session.predict_each(batch, {.raw = !probes.tensors.empty()}, [&](size_t, Prediction&& prediction) {
      trial.predictions.push_back(std::move(prediction));
      reporter.progress("measuring", trial.predictions.size(), probes.size());
    });
    batch.clear();
  }
  try {
    if (probes.can_score(model)) trial.score = evaluate::score(model, probes.rows, trial.predictions);
  } catch (const Error&) {
    if (!probes.has_guessed_labels) throw;
  }
  return trial;
}

double median_milliseconds(Session& session, const Probes& probes) {
  std::vector<double> times;
  for (size_t index = 0; index < kTimedRows; ++index) {
    const Example example = example_for(session.model().description(), probes, index % probes.size());
    const auto start = std::chrono::steady_clock::now();
    session.predict(example, {.raw = !probes.tensors.empty()});
    times.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

Verdict judge(const Description& model, const Trial& reference, const Trial& trial) {
  Verdict verdict{.rows = trial.predictions.size(),
                  .agreement = evaluate::agreement(model, reference.predictions, trial.predictions),
                  .reference_score = reference.score,
                  .score = trial.score};
  std::vector<std::pair<double, size_t>> changes;
  for (size_t row = 0; row < verdict.rows; ++row) {
    const double agreement =
        evaluate::agreement_of(model, reference.predictions[row], trial.predictions[row]);
    if (agreement < kSameAnswer) changes.emplace_back(agreement, row);
  }
  std::sort(changes.begin(), changes.end());
  for (const auto& [agreement, row] : changes) verdict.changed.push_back(row);
  return verdict;
}

double Verdict::drop() const {
  return 100 * (score && reference_score ? reference_score->value - score->value : 1 - agreement.value);
}

std::string Verdict::text() const {
  std::string text = fmt::format("{:.2f}% ({}), {} of {} rows changed", 100 * agreement.value,
                                 agreement.measure, changed.size(), rows);
  if (!score || !reference_score) return text;
  return fmt::format("{}; {} {:.2f} against {:.2f}", text, score->metric, 100 * score->value,
                     100 * reference_score->value);
}

void Verdict::add_to(JsonWriter& json) const {
  json.field("rows", rows).field("agreement", agreement.value).field("measure", agreement.measure);
  json.field("changed", changed.size()).field("drop", drop());
  if (!score || !reference_score) return;
  json.field("metric", score->metric)
      .field("value", score->value)
      .field("reference_value", reference_score->value);
}

}  // namespace textlite::jobs

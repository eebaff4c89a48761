#include "tools/quantize/accuracy_loss.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/graph/graph_editor.h"
#include "device/tasks/values.h"

namespace textlite::quantize {
namespace {

constexpr size_t kRowsInBatch = 64;
constexpr size_t kTimedRows = 15;
/// Answers that are numbers, such as embeddings, count as changed below this agreement.
constexpr double kSameAnswer = 0.99;

/// How the values of an output stand for labels, where no metadata says.
enum class LabelRule { None, Highest, OverThreshold };

LabelRule label_rule_of(const Graph& graph, const Port& port, TensorId output) {
  const Connections links(graph);
  for (int index = links.producer(output); index >= 0;) {
    const Operator& op = graph.operators[index];
    if (op.code == OpCode::Softmax || op.code == OpCode::LogSoftmax) return LabelRule::Highest;
    if (op.code == OpCode::Logistic) return LabelRule::OverThreshold;
    if (op.code != OpCode::Quantize && op.code != OpCode::Dequantize && op.code != OpCode::Reshape) break;
    index = links.producer(op.input(0));
  }
  const std::string name = utf8::fold_case(port.name);
  const bool has_scores = name.find("logit") != std::string::npos || name.find("prob") != std::string::npos;
  const Shape& shape = port.tensor.shape;
  return has_scores && shape.rank() > 0 && signature_of(port.tensor)[-1] != 1 ? LabelRule::Highest
                                                                              : LabelRule::None;
}

/// An index counts through the whole output, so that it also tells the row.
Ranking labels_in(const TensorValue& output, LabelRule rule) {
  const std::vector<float> values = real_values(output.view(), output.quantization);
  const size_t width = output.shape.rank() == 0 ? 1 : output.shape[-1];
  Ranking ranking;
  for (size_t first = 0; first < values.size(); first += width) {
    const size_t best = std::max_element(&values[first], &values[first] + width) - &values[first];
    for (size_t label = 0; label < width; ++label) {
      const float score = values[first + label];
      if (rule == LabelRule::Highest ? label == best && !std::isnan(score) : score >= kMultiLabelThreshold)
        ranking.labels.push_back({static_cast<int32_t>(first + label), std::to_string(label), score});
    }
  }
  return ranking;
}

/// Moves each output that stands for labels into `more`, as those labels.
void read_labels(Prediction& prediction, std::span<const LabelRule> rules) {
  for (std::vector<TensorValue>& outputs : prediction.outputs) {
    std::vector<TensorValue> others;
    for (size_t index = 0; index < outputs.size(); ++index) {
      if (rules[index] == LabelRule::None) {
        others.push_back(std::move(outputs[index]));
      } else {
        prediction.more.push_back(labels_in(outputs[index], rules[index]));
      }
    }
    outputs = std::move(others);
  }
}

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
  const Graph& graph = session.model().file().graphs[model.graph];
  std::vector<LabelRule> rules(model.outputs.size());
  for (size_t index = 0; index < rules.size(); ++index)
    rules[index] = label_rule_of(graph, model.outputs[index], graph.outputs[index]);
  // A classifier's own labels and thresholds apply to tensors too.
  const bool classifies =
      model.task() == Task::TextClassification || model.task() == Task::ImageClassification;
  const PredictOptions options{.raw = !inputs.tensors.empty() && !classifies};
  ModelAnswers answers;
  std::vector<Example> batch;
  for (size_t index = 0; index < inputs.size(); ++index) {
    batch.push_back(example_for(model, inputs, index));
    if (batch.size() < batch_size && index + 1 < inputs.size()) continue;
    session.predict_each(batch, options, [&](size_t, Prediction&& prediction) {
      read_labels(prediction, rules);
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
    if (!(agreement >= kSameAnswer)) changes.emplace_back(agreement, row);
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

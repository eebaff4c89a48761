#include "tools/quantize/accuracy_loss.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/graph/graph_editor.h"
#include "device/graph/op_table.h"
#include "device/runtime/executor.h"
#include "device/tasks/values.h"
#include "tools/io/stopwatch.h"
#include "tools/quantize/calibration.h"
#include "tools/quantize/integer/equalization.h"
#include "tools/quantize/layers.h"

namespace textlite::quantize {
namespace {

constexpr size_t kRowsInBatch = 64;
constexpr size_t kTimedRows = 15;
constexpr size_t kRowsForLayers = 8;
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

struct NamedValues {
  std::vector<float> values;
  size_t width = 1;
  bool is_balanced = false;
};

class ErrorSum {
 public:
  void add(const NamedValues& reference, const NamedValues& other) {
    if (reference.values.size() != other.values.size()) return;
    fits_factors_ = reference.is_balanced || other.is_balanced;
    channels_.resize(std::max(channels_.size(), other.width));
    for (size_t index = 0; index < other.values.size(); ++index) {
      const double truth = reference.values[index];
      const double value = other.values[index];
      Channel& channel = channels_[index % other.width];
      channel.truths += truth * truth;
      channel.values += value * value;
      channel.products += truth * value;
    }
  }

  bool is_empty() const { return channels_.empty(); }

  /// A balanced tensor's channels were each divided by a factor that the file does not keep, so it is fitted.
  double relative() const {
    double noise = 0;
    double signal = 0;
    for (const Channel& channel : channels_) {
      const double factor = fits_factors_ && channel.values > 0 ? channel.products / channel.values : 1;
      noise += channel.truths - 2 * factor * channel.products + factor * factor * channel.values;
      signal += channel.truths;
    }
    return signal > 0 ? std::sqrt(std::max(noise, 0.0) / signal) : 0;
  }

 private:
  struct Channel {
    double truths = 0;  // sums of squares
    double values = 0;
    double products = 0;
  };
  std::vector<Channel> channels_;
  bool fits_factors_ = false;
};

std::string matched_name(const Tensor& tensor) {
  return tensor.name.substr(
      0, tensor.name.ends_with(kBalancedSuffix) ? tensor.name.rfind('/') : tensor.name.size());
}

bool is_compared(const Graph& graph, const Operator& op) {
  return weight_use(graph, op) || op.code == OpCode::FullyConnected || op.code == OpCode::Conv2d ||
         op.code == OpCode::DepthwiseConv2d || op.code == OpCode::EmbeddingLookup;
}

bool holds_real_values(const Tensor& tensor) {
  return !tensor.is_constant() && (tensor.type == DType::Float32 || tensor.quantization.present());
}

/// The real values of the tensors with the given names, for one of `inputs`. Of those with a row for each
/// token, only the tokens'.
std::map<std::string, NamedValues> named_values(Executor& executor, const Graph& graph,
                                                const CalibrationSet& inputs, size_t sample,
                                                const std::map<std::string, ErrorSum>& names) {
  const TokenCount count = count_tokens(inputs, inputs.samples[sample]);
  std::map<std::string, NamedValues> values;
  executor.run_observed(views_of(inputs.samples[sample]), [&](TensorId id, const TensorView& view) {
    const Tensor& tensor = graph.tensors[id];
    const std::string name = matched_name(tensor);
    if (!names.contains(name) || !holds_real_values(tensor) || view.shape.rank() == 0) return;
    int64_t size = view.shape.count();
    if (view.shape.rank() > 1 && size == int64_t{count.length} * view.shape[-1])
      size = int64_t{count.tokens} * view.shape[-1];
    values[name] = {real_values(view, tensor.quantization, 0, size), static_cast<size_t>(view.shape[-1]),
                    name != tensor.name};
  });
  return values;
}

}  // namespace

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
    batch.push_back(inputs.example(model, index));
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

ModelAnswers answer_all(const ModelFile& file, const InputSet& inputs, int threads, Reporter& reporter) {
  Session session{Model(file), threads};
  return answer_all(session, inputs, reporter);
}

double median_milliseconds(Session& session, const InputSet& inputs) {
  std::vector<double> times;
  for (size_t index = 0; index < kTimedRows; ++index) {
    const Example example = inputs.example(session.model().description(), index % inputs.size());
    const Stopwatch stopwatch;
    session.predict(example, {.raw = !inputs.tensors.empty()});
    times.push_back(stopwatch.milliseconds());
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
  json.field("metric", score->metric).field("value", score->value);
  json.field("reference_value", reference_score->value);
}

bool is_acceptable(const AccuracyLoss& loss, std::optional<double> max_drop) {
  constexpr double kRounding = 1e-9;
  if (max_drop >= kAnyLoss) return true;
  return 100 * (1 - loss.agreement.value) <= std::max(kUsualDisagreement, max_drop.value_or(0)) + kRounding &&
         loss.drop() <= max_drop.value_or(kAnyLoss) + kRounding;
}

Finding finding_of(const AccuracyLoss& loss, std::string key, std::string label, std::string_view rows) {
  io::JsonWriter json;
  loss.add_to(json.begin_object());
  json.field("data", rows).end_object();
  return {std::move(key), json.text(), std::move(label), fmt::format("{}, on {}", loss.text(), rows)};
}

std::vector<LayerError> measure_layer_errors(const Model& reference_model, const Model& other_model,
                                             const InputSet& inputs, int thread_count) {
  const InputSet few = inputs.part(0, kRowsForLayers);
  const CalibrationSet reference_inputs = calibration_of(reference_model.preprocessor(), few);
  const CalibrationSet other_inputs = calibration_of(other_model.preprocessor(), few);
  const Graph& reference = reference_model.plan().graph();
  const Graph& other = other_model.plan().graph();
  ThreadPool threads(thread_count);
  const Plan reference_plan(reference, {.fuse = false});
  const Plan other_plan(other, {.fuse = false});
  Executor reference_executor(reference_plan, threads);
  Executor other_executor(other_plan, threads);

  const auto name_at = [&](TensorId id) { return matched_name(reference.tensors[id]); };
  std::map<std::string, ErrorSum> sums;
  for (const Operator& op : reference.operators) {
    if (is_compared(reference, op)) sums[name_at(op.inputs[0])] = sums[name_at(op.outputs[0])] = {};
  }
  const size_t samples = std::min(reference_inputs.samples.size(), other_inputs.samples.size());
  for (size_t sample = 0; sample < samples; ++sample) {
    auto expected = named_values(reference_executor, reference, reference_inputs, sample, sums);
    for (const auto& [name, values] : named_values(other_executor, other, other_inputs, sample, sums)) {
      sums[name].add(expected[name], values);
    }
  }

  std::vector<LayerError> errors;
  for (const Operator& op : reference.operators) {
    if (!is_compared(reference, op) || sums[name_at(op.outputs[0])].is_empty()) continue;
    errors.push_back({name_at(op.outputs[0]), operator_name(op), sums[name_at(op.inputs[0])].relative(),
                      sums[name_at(op.outputs[0])].relative()});
  }
  return errors;
}

}  // namespace textlite::quantize

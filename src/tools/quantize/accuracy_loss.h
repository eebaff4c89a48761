#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/tasks/session.h"
#include "tools/evaluate/agreement.h"
#include "tools/evaluate/score.h"
#include "tools/io/json_writer.h"
#include "tools/quantize/input_set.h"
#include "tools/quantize/quantization.h"

namespace textlite::quantize {

/// One model's answers to some inputs.
struct ModelAnswers {
  std::vector<Prediction> predictions;
  /// Where the inputs have labels.
  std::optional<evaluate::Score> score;
};

ModelAnswers answer_all(Session& session, const InputSet& inputs, Reporter& reporter);
/// Holds the model in memory only while it answers.
ModelAnswers answer_all(const ModelFile& file, const InputSet& inputs, int threads, Reporter& reporter);

/// The median time of one row at a time, over the first few.
double median_milliseconds(Session& session, const InputSet& inputs);

/// How one model's answers differ from the reference's.
struct AccuracyLoss {
  size_t rows = 0;
  evaluate::Agreement agreement;
  /// The rows whose answer changed, the most changed first.
  std::vector<size_t> changed;
  std::optional<evaluate::Score> reference_score;
  std::optional<evaluate::Score> score;

  /// Points out of 100 lost in the score, or without labels in the agreement.
  double drop() const;
  /// "99.2% (same label), 7 of 872 rows changed; accuracy 90.94 against 91.06"
  std::string text() const;
  /// Adds its fields to an open object.
  void add_to(io::JsonWriter& json) const;
};

AccuracyLoss measure_loss(const Description& model, const ModelAnswers& reference,
                          const ModelAnswers& answers);

bool is_acceptable(const AccuracyLoss& loss, std::optional<double> max_drop);

/// The loss as a finding called `key`. `rows` says which they were.
Finding finding_of(const AccuracyLoss& loss, std::string key, std::string label, std::string_view rows);

/// Errors are root mean squares, as a share of the reference's own.
struct LayerError {
  /// Of the layer's result.
  std::string name;
  std::string operation;
  double input_error = 0;
  double output_error = 0;

  /// What the layer adds to the error that it was given.
  double loss() const { return output_error - input_error; }
};

/// Runs two versions of a model on the first few inputs, and compares each matrix product, convolution and
/// lookup, in the order that they run. Tensors are matched by name; one with no match is left out. So is
/// padding.
std::vector<LayerError> measure_layer_errors(const Model& reference, const Model& other,
                                             const InputSet& inputs, int thread_count);

}  // namespace textlite::quantize

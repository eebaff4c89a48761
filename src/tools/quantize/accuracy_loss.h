#pragma once

#include <optional>

#include "device/tasks/session.h"
#include "tools/evaluate/agreement.h"
#include "tools/evaluate/score.h"
#include "tools/io/json_writer.h"
#include "tools/quantize/input_set.h"

namespace textlite::quantize {

/// One model's answers to some inputs.
struct ModelAnswers {
  std::vector<Prediction> predictions;
  /// Where the inputs have labels.
  std::optional<evaluate::Score> score;
};

/// Tensors that are given as floats are converted for a model with quantized inputs.
Example example_for(const Description& model, const InputSet& inputs, size_t index);

ModelAnswers answer_all(Session& session, const InputSet& inputs, Reporter& reporter);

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

}  // namespace textlite::quantize

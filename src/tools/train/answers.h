#pragma once

#include <span>
#include <vector>

#include "device/base/function_ref.h"
#include "device/tasks/manifest.h"
#include "tools/train/learning.h"

namespace textlite::train {

/// What a model answers for some rows.
struct ScoredRows {
  Rows rows;
  std::vector<float> scores;  // [rows, the corpus's answers]
};

/// For a measure of closeness: where the threshold lies when the held-out rows cannot say.
struct ThresholdBounds {
  /// Only junk is less familiar than this.
  float lowest = 0;
  /// For a corpus with no held-out rows.
  float untested = 0;
};

/// The end of every classifier: from logits to scores, and, if the corpus has a none label, to that answer.
///
/// A text's familiarity is its closeness to the training texts, which each kind of model measures in its own
/// way on the scale of a logarithm, plus the logarithms of how sure the model is of its best label, and of
/// how sure that the text is no example of none. Under a threshold the answer is none.
class Answers {
 public:
  /// Takes the softmax over the labels but none, [batch, labels], and gives the closeness, [batch, 1].
  using AddCloseness = FunctionRef<TensorId(TensorId shares)>;

  explicit Answers(const Corpus& corpus) : corpus_(corpus) {}

  /// Sets the threshold under which the corpus's `none_rate` of the known rows fall. The logits are
  /// calibrated.
  void set_threshold(const HeldOut& held_out, ThresholdBounds bounds);

  /// Writes the softmax over the labels but none.
  void write_shares(const float* logits, float* shares) const;
  ScoredRows scores(const HeldOut& held_out) const;

  /// Adds the graph's output. `add_closeness` is called only if there is a none label.
  void add_output(GraphBuilder& graph, TensorId logits, AddCloseness add_closeness) const;
  void describe(Manifest& manifest) const;

 private:
  struct Judged {
    float familiarity = 0;
    float best_score = 0;
  };
  /// Writes the scores of the labels but none, as if the text had one of them.
  Judged judge(const HeldOut& held_out, size_t index, float* scores) const;

  const Corpus& corpus_;
  float threshold_ = 0;
  /// The score of none is sigmoid(sharpness * (threshold - familiarity)).
  float sharpness_ = 1;
};

}  // namespace textlite::train

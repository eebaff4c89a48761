#pragma once

#include <span>
#include <vector>

#include "tools/train/corpus.h"
#include "tools/train/random.h"
#include "tools/write/graph_builder.h"

// What every kind of model learns with: linear layers, Adam, the loss and its calibration.

namespace textlite::train {

/// outputs = weights x inputs + bias
struct LinearLayer {
  int32_t inputs = 0;
  int32_t outputs = 0;
  std::vector<float> weights;  // [outputs, inputs]
  std::vector<float> bias;

  /// `in` and `out` hold `rows` vectors.
  void apply(const float* in, int64_t rows, float* out) const;
  TensorId add_to(GraphBuilder& graph, TensorId input, Activation activation = Activation::None) const;
};

/// A LinearLayer that learns by Adam.
class TrainableLayer {
 public:
  /// The weights start at random, so that an output varies `gain` times as much as an input.
  TrainableLayer(int32_t inputs, std::vector<float> bias, float gain, Random& random);

  const LinearLayer& layer() const { return layer_; }

  /// Takes one step against `gradients`, the loss's gradient by the outputs for these inputs. Writes its
  /// gradient by the inputs to `input_gradients`, unless that is null.
  void learn(const float* in, const float* gradients, int64_t rows, float rate, float* input_gradients);

 private:
  struct Moments {
    std::vector<float> gradients;
    std::vector<float> means;
    std::vector<float> squares;

    explicit Moments(size_t count) : gradients(count), means(count), squares(count) {}
    void step(std::vector<float>& values, float rate);
  };

  LinearLayer layer_;
  Moments weights_;
  Moments bias_;
  int64_t steps_ = 0;
};

/// What models said about rows that they did not train on.
struct HeldOut {
  Rows rows;
  std::vector<float> logits;  // [rows, labels]
  /// For each row, where there is a none label: see Answers.
  std::vector<float> closeness;
};

/// calibrated logit = scale * logit + the label's offset
struct TemperatureScaling {
  float scale = 1;
  std::vector<float> offsets;
  /// The mean cross-entropy of the held-out rows, once calibrated.
  double loss = 0;

  void apply(LinearLayer& last_layer) const;
  /// To the logits of any number of rows.
  void apply(std::vector<float>& logits) const;
};

/// What every kind of model learns from: cross-entropy over a softmax, or over a sigmoid for each label where
/// a row may have several. Rare labels are sampled more often, and calibration takes that bias out again.
class Objective {
 public:
  explicit Objective(const Corpus& corpus);

  const Corpus& corpus() const { return corpus_; }

  /// The rows to show, one batch after another: about `epochs` times as many as `rows`.
  class BatchSampler {
   public:
    BatchSampler(const Objective& objective, const Rows& rows, int epochs, uint64_t seed);
    int64_t steps() const { return steps_; }
    void next(Rows& batch);

   private:
    const Objective& objective_;
    const Rows& rows_;
    Random random_;
    int batch_size_;
    int64_t steps_;
    Rows epoch_;
  };

  /// The logits of a model that has not seen the text.
  std::vector<float> starting_bias() const;

  /// Turns the rows' logits into the loss's gradient by them.
  void to_gradients(const Rows& rows, std::span<float> logits) const;

  TemperatureScaling calibrate(const HeldOut& held_out) const;

 private:
  void to_scores(std::span<float> logits) const;
  double loss(const HeldOut& held_out, const TemperatureScaling& calibration) const;

  const Corpus& corpus_;
  /// How many times an epoch shows a row with each label.
  std::vector<float> repeats_;
};

}  // namespace textlite::train

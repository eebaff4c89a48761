#pragma once

#include <vector>

#include "tools/train/random.h"
#include "tools/write/graph_builder.h"

namespace textlite::train {

/// outputs = weights x inputs + bias
struct Layer {
  int32_t inputs = 0;
  int32_t outputs = 0;
  std::vector<float> weights;  // [outputs, inputs]
  std::vector<float> bias;

  /// `in` and `out` hold `rows` vectors.
  void apply(const float* in, int64_t rows, float* out) const;
  TensorId add_to(GraphBuilder& graph, TensorId input, Activation activation = Activation::None) const;
};

/// A Layer that learns by Adam.
class Dense {
 public:
  /// The weights start at random, so that an output varies `gain` times as much as an input.
  Dense(int32_t inputs, std::vector<float> bias, float gain, Random& random);

  const Layer& layer() const { return layer_; }

  /// Takes one step against `errors`, the loss's gradient by the outputs for these inputs. Writes its
  /// gradient by the inputs to `input_errors`, unless that is null.
  void learn(const float* in, const float* errors, int64_t rows, float rate, float* input_errors);

 private:
  struct Moments {
    std::vector<float> gradients;
    std::vector<float> means;
    std::vector<float> squares;

    explicit Moments(size_t count) : gradients(count), means(count), squares(count) {}
    void step(std::vector<float>& values, float rate);
  };

  Layer layer_;
  Moments weights_;
  Moments bias_;
  int64_t steps_ = 0;
};

}  // namespace textlite::train

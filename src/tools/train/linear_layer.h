#pragma once

#include <vector>

#include "tools/train/random.h"
#include "tools/write/graph_builder.h"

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

}  // namespace textlite::train

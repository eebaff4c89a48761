#include "tools/tune/tape.h"

#include <gtest/gtest.h>

#include <cmath>

#include "tools/tune/losses.h"
#include "tools/write/graph_builder.h"

// What test_gradients.py cannot hold to PyTorch is held to finite differences.

namespace textlite::tune {
namespace {

constexpr int32_t kWidth = 8;

std::vector<float> waves(size_t count, float pace) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = std::sin(pace * static_cast<float>(i * i + 1));
  return values;
}

/// A layer with a residual, and so with dropout. Its outputs are logits and a vector of length 1.
Graph small_graph() {
  GraphBuilder graph;
  const TensorId input = graph.input("input", DType::Float32, {1, kWidth});
  const auto layer = [&](TensorId value, float pace) {
    const TensorId weights = graph.floats("weights", {kWidth, kWidth}, waves(size_t{kWidth} * kWidth, pace));
    return graph.fully_connected(value, weights, graph.floats("bias", {kWidth}, waves(kWidth, pace)));
  };
  const TensorId unit = graph.apply(OpCode::L2Normalization, {graph.add(layer(input, 1), input)});
  graph.output("logits", layer(unit, 2));
  graph.output("unit", unit);
  return std::move(graph).finish();
}

TEST(Tape, LossesDropoutAndUnitLengthMatchFiniteDifferences) {
  std::vector<TrainingSample> samples;
  for (int32_t text = 0; text < 5; ++text) {
    const Bytes values = Bytes::own(waves(kWidth, 3 + static_cast<float>(text)));
    const TensorValue input{DType::Float32, {1, kWidth}, {values.view().begin(), values.view().end()}};
    samples.push_back({{input}, {{text, 0.75F}, {kWidth - 1, 0.25F}}, text / 2});
  }
  std::vector<const TextInputs*> texts;
  texts.reserve(samples.size());
  for (const TrainingSample& sample : samples) texts.push_back(&sample.inputs);

  ThreadPool threads;
  for (const Loss loss : {Loss::Softmax, Loss::Sigmoid, Loss::SquaredError}) {
    Tape tape(small_graph(), threads, Precision::Float32);
    tape.set_dropout(0.25F);
    const auto total = [&](float weight, std::optional<uint64_t> dropout_seed = 1) {
      tape.forward(texts, dropout_seed);
      double sum = contrast_pairs(tape, tape.graph().outputs[1], samples, weight);
      for (int text = 0; text < tape.texts(); ++text)
        sum += score_text(tape, text, loss, samples[text].targets, 0.1F, weight).loss;
      return sum;
    };
    ASSERT_NE(total(0), total(0, std::nullopt));
    total(1);
    tape.backward();
    ASSERT_EQ(tape.parameters().size(), 4);
    for (Parameter& parameter : tape.parameters()) {
      for (size_t i = 0; i < parameter.values.size(); ++i) {
        constexpr float kStep = 0x1p-7F;
        const float value = std::exchange(parameter.values[i], parameter.values[i] + kStep);
        const double ahead = total(0);
        parameter.values[i] = value - kStep;
        const double slope = (ahead - total(0)) / (2 * kStep);
        parameter.values[i] = value;
        ASSERT_NEAR(parameter.gradient[i], slope, 5e-3 * (1 + std::abs(slope)));
      }
    }
  }
}

}  // namespace
}  // namespace textlite::tune

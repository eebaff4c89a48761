#include "embedding/network.h"

#include "base/error.h"

namespace textlite::embedding {
namespace {

void validate_layer(const Layer& layer, int64_t inputs) {
  const auto& [weights, bias] = layer;
  if (weights.type != MatrixType::Float32 && weights.type != MatrixType::BFloat16) {
    fail(ErrorCode::Damaged, "weights are float32 or bfloat16, not {}", name_of(weights.type));
  }
  if (bias.type != MatrixType::Float32) {
    fail(ErrorCode::Damaged, "a bias is float32, not {}", name_of(bias.type));
  }
  validate(weights);
  validate(bias);
  if (weights.rows != inputs)
    fail(ErrorCode::Damaged, "it takes {} inputs, but gets {}", weights.rows, inputs);
  if (bias.rows != weights.columns || bias.columns != 1) {
    fail(ErrorCode::Damaged, "it has {} outputs, but a bias of {} x {}", weights.columns, bias.rows,
         bias.columns);
  }
}

void apply_layer(const Layer& layer, std::span<const float> inputs, bool rectify, std::span<float> outputs) {
  for (size_t output = 0; output < outputs.size(); ++output) outputs[output] = layer.bias.stored(output, 0);
  for (size_t input = 0; input < inputs.size(); ++input) {
    if (rectify && inputs[input] <= 0) continue;
    const WeightedRow row{static_cast<int32_t>(input), inputs[input]};
    add_rows(layer.weights, {&row, 1}, outputs);
  }
}

}  // namespace

Network::Network(std::vector<EmbeddingTable> tables, std::vector<Layer> layers)
    : tables_(std::move(tables)), layers_(std::move(layers)) {
  if (tables_.empty() || layers_.empty())
    fail(ErrorCode::Damaged, "a network needs an embedding and a layer");
  int64_t width = 0;
  for (size_t index = 0; index < tables_.size(); ++index) {
    const EmbeddingTable& table = tables_[index];
    in_context(fmt::format("embedding {}", index), [&] {
      validate(table.matrix);
      width += int64_t{table.features} * table.matrix.columns;
      if (table.features <= 0 || width > INT32_MAX) {
        fail(ErrorCode::Damaged, "it cannot serve {} features", table.features);
      }
    });
    feature_count_ += table.features;
  }
  for (size_t index = 0; index < layers_.size(); ++index) {
    in_context(fmt::format("layer {}", index), [&] { validate_layer(layers_[index], width); });
    width = layers_[index].weights.columns;
  }
}

std::span<const float> Network::logits(std::span<const std::vector<WeightedRow>> features,
                                       Scratch& scratch) const {
  if (features.size() != feature_count_) {
    fail(ErrorCode::BadInput, "the network takes {} features, not {}", feature_count_, features.size());
  }
  scratch.inputs.assign(layers_.front().weights.rows, 0.0F);
  std::span<float> unfilled = scratch.inputs;
  auto feature = features.begin();
  for (const EmbeddingTable& table : tables_) {
    for (int32_t count = 0; count < table.features; ++count) {
      add_rows(table.matrix, *feature++, unfilled.first(table.matrix.columns));
      unfilled = unfilled.subspan(table.matrix.columns);
    }
  }
  for (const Layer& layer : layers_) {
    scratch.outputs.resize(layer.weights.columns);
    apply_layer(layer, scratch.inputs, &layer != &layers_.front(), scratch.outputs);
    scratch.inputs.swap(scratch.outputs);
  }
  return scratch.inputs;
}

}  // namespace textlite::embedding

#include "device/ngrams/network.h"

#include <cstring>

#include "device/base/error.h"

namespace textlite::ngrams {
namespace {

void validate_layer(const DenseLayer& layer, int64_t inputs) {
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

/// A layer is a sum of its weights' rows, so ReLU only has to leave out those of inputs up to zero.
void apply_layer(const DenseLayer& layer, bool rectify, Network::Scratch& scratch) {
  scratch.inputs.resize(scratch.values.size());
  size_t count = 0;
  for (size_t input = 0; input < scratch.values.size(); ++input) {
    scratch.inputs[count] = {static_cast<int32_t>(input), scratch.values[input]};
    count += rectify ? scratch.values[input] > 0 : 1;
  }
  scratch.values.resize(layer.weights.columns);
  std::memcpy(scratch.values.data(), layer.bias.data.data(), layer.bias.data.size());
  add_rows(layer.weights, std::span(scratch.inputs).first(count), scratch.values);
}

}  // namespace

Network::Network(std::vector<EmbeddingTable> tables, std::vector<DenseLayer> layers)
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
  scratch.values.assign(layers_.front().weights.rows, 0.0F);
  std::span<float> unfilled = scratch.values;
  auto feature = features.begin();
  for (const EmbeddingTable& table : tables_) {
    for (int32_t count = 0; count < table.features; ++count) {
      add_rows(table.matrix, *feature++, unfilled.first(table.matrix.columns));
      unfilled = unfilled.subspan(table.matrix.columns);
    }
  }
  for (const DenseLayer& layer : layers_) apply_layer(layer, &layer != &layers_.front(), scratch);
  return scratch.values;
}

}  // namespace textlite::ngrams

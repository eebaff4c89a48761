#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "device/graph/graph.h"
#include "device/tasks/image.h"

namespace textlite {

/// A tensor that owns its value.
struct TensorValue {
  DType type = DType::Float32;
  Shape shape;
  std::vector<uint8_t> bytes;
  /// What the stored integers of an output stand for.
  Quantization quantization;

  TensorView view() const { return {type, shape, bytes.data(), bytes.size()}; }
};

std::vector<TensorView> views_of(const std::vector<TensorValue>& tensors);

/// One input to a model. Each task reads the fields that concern it.
struct Example {
  /// For question answering, the question; for multiple choice, what the choices follow.
  std::string text;
  /// The second text of a pair, the text to compare an embedding with, or a question's context.
  std::optional<std::string> pair;
  std::vector<std::string> choices;
  /// The name of one of the model's prompts, or else the text to put first. Absent, the model's default.
  std::optional<std::string> prompt;
  /// Of any size: it is resized as the model asks.
  Image image;
  /// If there are any, they are the graph's inputs, in its order, and the fields above are not read.
  std::vector<TensorValue> tensors;
  /// Opens the message of an error: "reviews.csv, line 12".
  std::string place;
};

}  // namespace textlite

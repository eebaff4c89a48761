#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "device/graph/graph.h"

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

/// `count` elements from `first` on, or all, as real numbers, dequantized if `quantization` says how. Throws
/// if there are fewer than `count`, or they are not numbers.
std::vector<float> real_values(const TensorView& tensor, const Quantization& quantization, int64_t first = 0,
                               std::optional<int64_t> count = {});

/// A tensor of the type of `like`, which holds real numbers: quantized if `like` is, and clamped to the type.
TensorValue tensor_of(std::span<const double> values, const Shape& shape, const Tensor& like);

}  // namespace textlite

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "device/base/error.h"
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

/// The elements from `first` on as real numbers, dequantized if `quantization` says how. Throws if there are
/// fewer than `count`, or they are not numbers.
std::vector<float> real_values(const TensorView& tensor, const Quantization& quantization, int64_t first,
                               int64_t count);
std::vector<float> real_values(const TensorView& tensor, const Quantization& quantization);

/// A tensor of the type of `like`, which holds real numbers: quantized if `like` is, and clamped to the type.
TensorValue tensor_of(std::span<const double> values, const Shape& shape, const Tensor& like);

/// Calls `action` with a zero of the C++ type that holds `type`: uint8_t for bool, uint16_t for float16.
/// Throws for a type that holds no plain numbers.
template <typename Action>
void visit_stored_type(DType type, Action&& action) {
  switch (type) {
    case DType::Float32:
      return action(float{});
    case DType::Float64:
      return action(double{});
    case DType::Int8:
      return action(int8_t{});
    case DType::Int16:
      return action(int16_t{});
    case DType::Int32:
      return action(int32_t{});
    case DType::Int64:
      return action(int64_t{});
    case DType::Bool:
    case DType::UInt8:
      return action(uint8_t{});
    case DType::Float16:
    case DType::UInt16:
      return action(uint16_t{});
    case DType::UInt32:
      return action(uint32_t{});
    default:
      fail(ErrorCode::Unsupported, "the model has an input or output of {}, where plain numbers are needed",
           name_of(type));
  }
}

}  // namespace textlite

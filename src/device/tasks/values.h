#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "device/graph/graph.h"
#include "device/tasks/example.h"

namespace textlite {

/// The elements from `first` on as real numbers, dequantized if `quantization` says how. Throws if there are
/// fewer than `count`, or they are not numbers.
std::vector<float> real_values(const TensorView& tensor, const Quantization& quantization, int64_t first,
                               int64_t count);
std::vector<float> real_values(const TensorView& tensor, const Quantization& quantization);

/// A tensor of the type of `like`, which holds real numbers: quantized if `like` is, and clamped to the type.
TensorValue tensor_of(std::span<const double> values, const Shape& shape, const Tensor& like);

[[noreturn]] void fail_for_element_type(DType type);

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
      fail_for_element_type(type);
  }
}

}  // namespace textlite

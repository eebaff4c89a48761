#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "device/base/error.h"

namespace textlite {

/// Element types, numbered as in a .tflite file. A file may hold numbers that are not listed.
enum class DType : uint8_t {
  Float32 = 0,
  Float16 = 1,
  Int32 = 2,
  UInt8 = 3,
  Int64 = 4,
  String = 5,
  Bool = 6,
  Int16 = 7,
  Int8 = 9,
  Float64 = 10,
  UInt64 = 12,
  Resource = 13,
  UInt32 = 15,
  UInt16 = 16,
  Int4 = 17,
  BFloat16 = 18,
};

/// "float32", "int8" and so on.
std::string_view name_of(DType type);

/// 0 for types without a fixed size, such as strings.
int bits_of(DType type);

/// Throws if no block of memory could be that large.
size_t byte_size(DType type, int64_t count);

/// An element of an array that need not be aligned.
template <typename T>
T load_element(const void* data, size_t index = 0) {
  T value;
  std::memcpy(&value, static_cast<const uint8_t*>(data) + index * sizeof(T), sizeof(T));
  return value;
}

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

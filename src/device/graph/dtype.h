#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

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
  Complex64 = 8,
  Int8 = 9,
  Float64 = 10,
  Complex128 = 11,
  UInt64 = 12,
  Resource = 13,
  Variant = 14,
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

}  // namespace textlite

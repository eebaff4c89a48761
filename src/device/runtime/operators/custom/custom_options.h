#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "device/base/bytes.h"

namespace textlite::operators {

/// A custom operator's options: a FlexBuffers map. A key that is absent gives the fallback, or an empty list.
class CustomOptions {
 public:
  /// Throws ErrorCode::Damaged unless the bytes are a valid map.
  explicit CustomOptions(const Bytes& bytes);

  int64_t integer(const char* key, int64_t fallback) const;
  std::vector<int32_t> integers(const char* key) const;
  std::vector<std::string> strings(const char* key) const;

 private:
  size_t size_;
  /// A copy with zeros behind it: FlatBuffers' verifier lets a key run to the end without one.
  std::vector<uint8_t> padded_;
};

}  // namespace textlite::operators

#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "device/graph/graph.h"

namespace textlite {

/// Reads a string tensor in place. The layout is LiteRT's: an int32 count, count + 1 int32 offsets from the
/// start, then the bytes.
class StringTensor {
 public:
  /// Throws ErrorCode::Damaged if the type, the count or an offset does not fit.
  explicit StringTensor(const TensorView& tensor);

  size_t size() const { return count_; }
  std::string_view operator[](size_t index) const;

 private:
  int32_t word(size_t index) const { return load_element<int32_t>(data_, index); }

  const char* data_;
  size_t count_;
};

/// Throws ErrorCode::TooLarge past 2 GiB, which the offsets cannot address.
size_t string_tensor_bytes(std::span<const std::string_view> strings);

/// `out` holds `string_tensor_bytes(strings)`.
void write_string_tensor(std::span<const std::string_view> strings, void* out);

std::vector<uint8_t> make_string_tensor(std::span<const std::string_view> strings);

}  // namespace textlite

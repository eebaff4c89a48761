#include "device/graph/string_tensor.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "device/base/error.h"

namespace textlite {
namespace {

constexpr size_t string_header_bytes(size_t count) { return (count + 2) * sizeof(int32_t); }

}  // namespace

StringTensor::StringTensor(const TensorView& tensor)
    : data_(static_cast<const char*>(tensor.data)), count_(tensor.shape.count()) {
  if (tensor.type != DType::String) {
    fail(ErrorCode::Damaged, "expected a tensor of strings, but got {}", name_of(tensor.type));
  }
  bool fits = tensor.bytes >= string_header_bytes(count_) && static_cast<size_t>(word(0)) == count_;
  size_t previous = string_header_bytes(count_);
  for (size_t index = 0; fits && index <= count_; ++index) {
    const auto offset = static_cast<size_t>(word(index + 1));
    fits = offset >= previous && offset <= tensor.bytes;
    previous = offset;
  }
  if (!fits) {
    fail(ErrorCode::Damaged, "the offsets of a string tensor of shape {} do not fit its {} bytes",
         tensor.shape.to_string(), tensor.bytes);
  }
}

std::string_view StringTensor::operator[](size_t index) const {
  return {data_ + word(index + 1), data_ + word(index + 2)};
}

size_t string_tensor_bytes(std::span<const std::string_view> strings) {
  uint64_t bytes = string_header_bytes(strings.size());
  for (const std::string_view text : strings) bytes += text.size();
  if (bytes > std::numeric_limits<int32_t>::max()) {
    fail(ErrorCode::TooLarge, "{} bytes of text do not fit a string tensor, which holds 2 GiB", bytes);
  }
  return bytes;
}

void write_string_tensor(std::span<const std::string_view> strings, void* out) {
  char* const start = static_cast<char*>(out);
  char* header = start;
  const auto put_word = [&](size_t value) {
    const auto word = static_cast<int32_t>(value);
    std::memcpy(header, &word, sizeof word);
    header += sizeof word;
  };
  char* body = start + string_header_bytes(strings.size());
  put_word(strings.size());
  put_word(body - start);
  for (const std::string_view text : strings) {
    body = std::copy(text.begin(), text.end(), body);
    put_word(body - start);
  }
}

std::vector<uint8_t> make_string_tensor(std::span<const std::string_view> strings) {
  std::vector<uint8_t> bytes(string_tensor_bytes(strings));
  write_string_tensor(strings, bytes.data());
  return bytes;
}

}  // namespace textlite

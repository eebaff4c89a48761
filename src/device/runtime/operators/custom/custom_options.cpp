#include "device/runtime/operators/custom/custom_options.h"

// Without this, reading a number would need FlatBuffers' compiled library as well as its headers.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#include <flatbuffers/flexbuffers.h>

#include "device/base/error.h"

namespace textlite::operators {
namespace {

/// Real ones take about 200. Verifying lists that share lists takes the square of this.
constexpr size_t kMaxCustomOptionBytes = 4096;

flexbuffers::Reference find_option(const std::vector<uint8_t>& bytes, size_t size, const char* key) {
  return flexbuffers::GetRoot(bytes.data(), size).AsMap()[key];
}

/// Writers choose between typed and untyped vectors.
std::vector<flexbuffers::Reference> elements_of(const flexbuffers::Reference& list) {
  std::vector<flexbuffers::Reference> elements;
  const auto add_all = [&](const auto& vector) {
    for (size_t index = 0; index < vector.size(); ++index) elements.push_back(vector[index]);
  };
  add_all(list.AsTypedVector());
  add_all(list.AsVector());
  return elements;
}

}  // namespace

CustomOptions::CustomOptions(const Bytes& bytes) : size_(bytes.size()) {
  if (size_ > kMaxCustomOptionBytes) {
    fail(ErrorCode::TooLarge, "its options are past the limit of {} bytes", kMaxCustomOptionBytes);
  }
  padded_.assign(bytes.data(), bytes.data() + size_);
  padded_.resize(size_ + sizeof(uint64_t));
  flexbuffers::Verifier verifier(padded_.data(), size_, nullptr, /*_check_alignment=*/false);
  if (!verifier.VerifyBuffer() || !flexbuffers::GetRoot(padded_.data(), size_).IsMap()) {
    fail(ErrorCode::Damaged, "its options are not a FlexBuffers map");
  }
}

int64_t CustomOptions::integer(const char* key, int64_t fallback) const {
  const flexbuffers::Reference value = find_option(padded_, size_, key);
  if (value.IsNull()) return fallback;
  if (!value.IsIntOrUint() && !value.IsBool())
    fail(ErrorCode::Damaged, "the option {} is not an integer", key);
  return value.AsInt64();
}

std::vector<int32_t> CustomOptions::integers(const char* key) const {
  std::vector<int32_t> values;
  for (const flexbuffers::Reference& element : elements_of(find_option(padded_, size_, key))) {
    if (!element.IsIntOrUint()) fail(ErrorCode::Damaged, "the option {} is not a list of integers", key);
    values.push_back(element.AsInt32());
  }
  return values;
}

std::vector<std::string> CustomOptions::strings(const char* key) const {
  std::vector<std::string> values;
  for (const flexbuffers::Reference& element : elements_of(find_option(padded_, size_, key))) {
    values.push_back(element.AsString().str());
  }
  return values;
}

}  // namespace textlite::operators

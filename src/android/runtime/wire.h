#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "android/runtime/formats.h"
#include "device/base/function_ref.h"

// Verifying Android's untrusted files, and conveniences over the readers that flatc generates for them.

namespace textlite::android {

/// A file must start on a multiple of this.
inline constexpr size_t kWireAlignment = 4;

/// Throws unless the file has this format, every field lies inside it, every score is finite, and reading all
/// of it takes linear time.
void verify_file(std::span<const uint8_t> file, const AndroidFormat& format,
                 const flatbuffers::TypeTable& root, FunctionRef<bool(flatbuffers::Verifier&)> verify_root);

template <typename Root>
const Root& verified_root(std::span<const uint8_t> file, const AndroidFormat& format) {
  verify_file(file, format, *Root::MiniReflectTypeTable(), [&](flatbuffers::Verifier& verifier) {
    return verifier.VerifyBuffer<Root>(format.identifier);
  });
  return *flatbuffers::GetRoot<Root>(file.data());
}

/// Zeros, which read as an empty string, an empty vector, or a table whose fields all have their defaults.
const void* empty_part();

template <typename Part>
const Part& or_empty(const Part* part) {
  return part != nullptr ? *part : *static_cast<const Part*>(empty_part());
}

inline std::string_view text_of(const flatbuffers::String* text) {
  return {or_empty(text).c_str(), or_empty(text).size()};
}

std::vector<std::string_view> texts_of(
    const flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>* list);

template <typename T>
std::span<const uint8_t> bytes_of(const flatbuffers::Vector<T>* list) {
  return {or_empty(list).Data(), or_empty(list).size() * sizeof(T)};
}

/// A copy, since the verifier does not check the alignment of a vector's elements.
template <typename T>
std::vector<T> numbers_of(const flatbuffers::Vector<T>* list) {
  std::vector<T> values(or_empty(list).size());
  if (!values.empty()) std::memcpy(values.data(), list->Data(), values.size() * sizeof(T));
  return values;
}

/// One field of a verified table, read by its schema alone: for code that measures or copies any field.
struct StoredField {
  /// `field` is one of the generated VT_ constants, and `table` a generated table of this `type`.
  StoredField(const void* table, const flatbuffers::TypeTable& type, flatbuffers::voffset_t field);

  /// The bytes below it, without the tables' bookkeeping. Throws past `limit`, and for infinity and NaN.
  uint64_t content_bytes(uint64_t limit = UINT64_MAX) const;

  std::string_view name;
  flatbuffers::TypeCode code;
  /// Of one number.
  size_t width = 0;
  /// Of a table, or of each in a vector.
  const flatbuffers::TypeTable* table_type = nullptr;

  /// A number, a vector of them, or one string.
  std::string_view bytes;
  std::vector<std::string_view> texts;
  std::vector<const void*> tables;
};

}  // namespace textlite::android

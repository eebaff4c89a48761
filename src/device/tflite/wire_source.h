#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstring>
#include <string>
#include <vector>

#include "device/base/bytes.h"
#include "device/base/error.h"

namespace textlite {

/// An untrusted flatbuffer, and the way to copy values out of it.
///
/// Many tables may point to one string or vector, so a small file could describe a huge model. Every copy
/// is therefore charged to a budget in proportion to the file's size.
class WireSource {
 public:
  WireSource(const Bytes& bytes, size_t max_tables)
      : bytes_(bytes.aligned(sizeof(flatbuffers::uoffset_t))),
        verifier_(bytes_.data(), std::min<size_t>(bytes_.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1),
                  /*max_depth=*/16, static_cast<flatbuffers::uoffset_t>(max_tables)),
        budget_(uint64_t{4} * bytes_.size() + (1 << 20)) {}

  const Bytes& bytes() const { return bytes_; }

  /// Null if any declared field lies outside the bytes.
  template <typename Root>
  const Root* verified_root(const char* identifier) {
    return verifier_.VerifyBuffer<Root>(identifier) ? flatbuffers::GetRoot<Root>(bytes_.data()) : nullptr;
  }

  void charge(uint64_t bytes) {
    if (bytes > budget_) fail(ErrorCode::Damaged, "it describes far more than a file of its size can hold");
    budget_ -= bytes;
  }

  std::string text(const flatbuffers::String* string) {
    if (string == nullptr) return {};
    charge(string->size());
    return string->str();
  }

  /// Copies byte by byte, since 64-bit values need not be aligned in memory.
  template <typename T>
  std::vector<T> values(const flatbuffers::Vector<T>* vector) {
    if (vector == nullptr || vector->size() == 0) return {};
    charge(size_t{vector->size()} * std::min(sizeof(T), sizeof(int32_t)));
    std::vector<T> copy(vector->size());
    std::memcpy(copy.data(), vector->Data(), copy.size() * sizeof(T));
    return copy;
  }

  Bytes view(const flatbuffers::Vector<uint8_t>* vector) const {
    return vector == nullptr || vector->size() == 0 ? Bytes() : bytes_.slice(vector->data(), vector->size());
  }

  /// The results of `read` for each table or string of a vector, which may be absent.
  template <typename Item, typename Read>
  auto each(const flatbuffers::Vector<flatbuffers::Offset<Item>>* items, const Read& read) {
    std::vector<std::invoke_result_t<Read, const Item&>> results;
    if (items == nullptr) return results;
    charge(size_t{items->size()} * sizeof(flatbuffers::uoffset_t));
    results.reserve(items->size());
    for (const Item* item : *items) results.push_back(read(*item));
    return results;
  }

 private:
  Bytes bytes_;
  flatbuffers::Verifier verifier_;
  uint64_t budget_;
};

}  // namespace textlite

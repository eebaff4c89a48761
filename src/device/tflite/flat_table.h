#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

namespace textlite {

/// A table of a FlatBuffer, read by field number. Every access is checked against the buffer, and throws
/// ErrorCode::Damaged. An absent table has no fields, so it gives the defaults.
class FlatTable {
 public:
  FlatTable() = default;
  /// The table that starts at this byte.
  FlatTable(std::span<const uint8_t> buffer, size_t start);
  static FlatTable root_of(std::span<const uint8_t> buffer);

  /// One more than the highest field number that the table may have.
  int field_count() const { return field_count_; }
  bool has(int field) const { return position_of(field) != 0; }

  template <typename T>
  T number(int field, T fallback = {}) const {
    if (has(field)) std::memcpy(&fallback, number_bytes(field, sizeof(T)).data(), sizeof(T));
    return fallback;
  }
  int32_t integer(int field, int32_t fallback = 0) const { return number(field, fallback); }
  bool flag(int field, bool fallback = false) const { return number<uint8_t>(field, fallback) != 0; }

  template <typename T>
  std::vector<T> numbers(int field) const {
    const std::span<const uint8_t> bytes = vector_bytes(field, sizeof(T));
    std::vector<T> values(bytes.size() / sizeof(T));
    if (!bytes.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }
  std::string_view text(int field) const;
  FlatTable table(int field) const;

  /// The bytes of a number that is present, and of a vector's elements.
  std::span<const uint8_t> number_bytes(int field, size_t width) const;
  std::span<const uint8_t> vector_bytes(int field, size_t width = 1) const;

 private:
  std::span<const uint8_t> bytes_at(uint64_t position, uint64_t count) const;
  template <typename T>
  T number_at(size_t position) const;
  size_t follow(size_t position) const;
  /// 0 for an absent field.
  size_t position_of(int field) const;

  std::span<const uint8_t> buffer_;
  size_t start_ = 0;
  size_t directory_ = 0;
  int field_count_ = 0;
};

}  // namespace textlite

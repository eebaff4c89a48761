#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "device/base/flat_table.h"

namespace textlite::android {

/// How a field is stored: enough to check, measure and copy it without knowing what it means.
struct FieldLayout {
  enum class Kind { Number, Numbers, Text, Texts, Table, Tables, Unknown };

  Kind kind = Kind::Unknown;
  /// The bytes of each number, and the alignment that Android asks of their vector.
  uint8_t width = 0;
  uint8_t alignment = 0;
  /// Of a table, by field number.
  const FieldLayout* fields = nullptr;
  int field_count = 0;

  const FieldLayout& field(int number) const;
};

struct FileLayout {
  std::string_view identifier;
  std::string_view description;
  FieldLayout root;
};

extern const FileLayout kLanguageFile;
/// The file inside a language identifier that holds its matrices.
extern const FileLayout kLanguageNetworkFile;
extern const FileLayout kAnnotatorFile;

inline bool starts_as(const FileLayout& layout, std::span<const uint8_t> file) {
  return has_identifier(file, layout.identifier);
}

/// Whether the bytes start as a language identifier or an annotator does. Nothing else is checked.
inline bool looks_like_android_model(std::span<const uint8_t> file) {
  return starts_as(kLanguageFile, file) || starts_as(kAnnotatorFile, file);
}

struct CheckedFile {
  FlatTable root;
  /// The contents below each field of the root, without the tables' own bookkeeping.
  std::vector<size_t> field_bytes;
};

/// Checks that every known field lies inside the file, and that reading them all takes linear time.
CheckedFile check_layout(const FileLayout& layout, std::span<const uint8_t> file);

}  // namespace textlite::android

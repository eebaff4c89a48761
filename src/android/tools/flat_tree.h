#pragma once

#include <map>
#include <string>
#include <vector>

#include "android/runtime/layout.h"
#include "device/base/bytes.h"

namespace textlite::quantize {

/// A table of one of Android's files and all below it, copied so that it can be changed and written again.
class FlatTree {
 public:
  /// Throws ErrorCode::Unsupported for a field that the layout does not know, since it could not be kept.
  FlatTree(const FlatTable& table, const android::FieldLayout& layout);

  /// The table in a field, which is made if it is absent, and the tables in a vector.
  FlatTree& table(int field);
  std::vector<FlatTree>& tables(int field) { return fields_[field].tables; }

  /// `value` has the width of the field, or the elements of its vector.
  template <typename T>
  void set_number(int field, T value) {
    set_bytes(field, {reinterpret_cast<const uint8_t*>(&value), sizeof value});
  }
  void set_bytes(int field, std::span<const uint8_t> value) { fields_[field].bytes = as_text(value); }
  void remove(int field) { fields_.erase(field); }

  /// A whole file with this table as its root.
  Bytes file_bytes(std::string_view identifier) const;

 private:
  struct Field {
    std::string bytes;
    std::vector<std::string> texts;
    std::vector<FlatTree> tables;
  };
  class Writer;

  const android::FieldLayout* layout_;
  std::map<int, Field> fields_;
};

}  // namespace textlite::quantize

#pragma once

#include <map>
#include <string>
#include <vector>

#include "android/runtime/wire.h"
#include "device/base/bytes.h"

namespace textlite::android {

/// A verified table and all below it, copied so that it can be changed and written again. Unlike flatc's
/// object API, it keeps empty vectors and default values, and notices fields that it would lose.
class FlatTree {
 public:
  /// One of the generated VT_ constants.
  using FieldId = flatbuffers::voffset_t;

  /// Throws ErrorCode::Unsupported for a field that the schema does not know.
  FlatTree(const void* table, const flatbuffers::TypeTable& type);
  template <typename Table>
  explicit FlatTree(const Table* table) : FlatTree(table, *Table::MiniReflectTypeTable()) {}

  /// The table in a field, which is made if it is absent, and the tables in a vector.
  FlatTree& table(FieldId field);
  std::vector<FlatTree>& tables(FieldId field) { return fields_[field].tables; }

  /// `value` has the width of the field, or the elements of its vector.
  template <typename T>
  void set_number(FieldId field, T value) {
    set_bytes(field, {reinterpret_cast<const uint8_t*>(&value), sizeof value});
  }
  void set_bytes(FieldId field, std::span<const uint8_t> value) {
    fields_[field].bytes.assign(value.begin(), value.end());
  }
  void remove(FieldId field) { fields_.erase(field); }

  /// A whole file with this table as its root.
  Bytes file_bytes(const AndroidFormat& format) const;

 private:
  struct Field {
    std::string bytes;
    std::vector<std::string> texts;
    std::vector<FlatTree> tables;
  };

  /// The field as the schema has it, with no value.
  StoredField form_of(FieldId field) const { return {empty_part(), *type_, field}; }
  flatbuffers::Offset<void> write(flatbuffers::FlatBufferBuilder& builder) const;
  static flatbuffers::Offset<void> write(const Field& field, const StoredField& form,
                                         flatbuffers::FlatBufferBuilder& builder);

  const flatbuffers::TypeTable* type_;
  std::map<FieldId, Field> fields_;
};

}  // namespace textlite::android

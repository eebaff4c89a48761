#include "android/tools/flat_tree.h"

#include <flatbuffers/flatbuffers.h>

#include "device/base/error.h"

namespace textlite::quantize {

using FieldKind = android::FieldLayout::Kind;

FlatTree::FlatTree(const FlatTable& table, const android::FieldLayout& layout) : layout_(&layout) {
  for (int number = 0; number < table.field_count(); ++number) {
    if (!table.has(number)) continue;
    const android::FieldLayout& form = layout.field(number);
    Field& field = fields_[number];
    switch (form.kind) {
      case FieldKind::Number:
        field.bytes = as_text(table.number_bytes(number, form.width));
        break;
      case FieldKind::Numbers:
        field.bytes = as_text(table.vector_bytes(number, form.width));
        break;
      case FieldKind::Text:
        field.bytes = table.text(number);
        break;
      case FieldKind::Texts:
        for (const std::string_view text : table.texts(number)) field.texts.emplace_back(text);
        break;
      case FieldKind::Table:
        field.tables.emplace_back(table.table(number), form);
        break;
      case FieldKind::Tables:
        for (const FlatTable& element : table.tables(number)) field.tables.emplace_back(element, form);
        break;
      case FieldKind::Unknown:
        fail(ErrorCode::Unsupported,
             "one of its tables has a field {} that textlite does not know, and so could not keep", number);
    }
  }
}

FlatTree& FlatTree::table(int field) {
  std::vector<FlatTree>& only = tables(field);
  if (only.empty()) only.emplace_back(FlatTable(), layout_->field(field));
  return only.front();
}

class FlatTree::Writer {
 public:
  Bytes finish(const FlatTree& root, const std::string& identifier) {
    builder_.Finish(write_table(root), identifier.c_str());
    return Bytes::copy(as_text({builder_.GetBufferPointer(), builder_.GetSize()}));
  }

 private:
  using Offset = flatbuffers::Offset<void>;

  Offset write_table(const FlatTree& tree) {
    // What a table points to must be written before it.
    std::map<int, Offset> offsets;
    for (const auto& [number, field] : tree.fields_) {
      const android::FieldLayout& form = tree.layout_->field(number);
      if (form.kind != FieldKind::Number) offsets[number] = write_target(field, form);
    }
    const flatbuffers::uoffset_t start = builder_.StartTable();
    for (const auto& [number, offset] : offsets)
      builder_.AddOffset(flatbuffers::FieldIndexToOffset(number), offset);
    add_numbers<uint64_t>(tree);
    add_numbers<uint32_t>(tree);
    add_numbers<uint8_t>(tree);
    return {builder_.EndTable(start)};
  }

  template <typename Number>
  void add_numbers(const FlatTree& tree) {
    for (const auto& [number, field] : tree.fields_) {
      if (tree.layout_->field(number).kind != FieldKind::Number || field.bytes.size() != sizeof(Number))
        continue;
      Number value;
      std::memcpy(&value, field.bytes.data(), sizeof value);
      builder_.AddElement(flatbuffers::FieldIndexToOffset(number), value);
    }
  }

  Offset write_target(const Field& field, const android::FieldLayout& form) {
    if (form.kind == FieldKind::Text) return builder_.CreateSharedString(field.bytes).Union();
    if (form.kind == FieldKind::Table) return write_table(field.tables.front());
    if (form.kind == FieldKind::Numbers) {
      builder_.ForceVectorAlignment(field.bytes.size(), 1, form.alignment);
      builder_.StartVector(field.bytes.size() / form.width, form.width);
      builder_.PushBytes(reinterpret_cast<const uint8_t*>(field.bytes.data()), field.bytes.size());
      return {builder_.EndVector(field.bytes.size() / form.width)};
    }
    std::vector<Offset> elements;
    for (const std::string& text : field.texts) elements.push_back(builder_.CreateSharedString(text).Union());
    for (const FlatTree& table : field.tables) elements.push_back(write_table(table));
    return builder_.CreateVector(elements).Union();
  }

  flatbuffers::FlatBufferBuilder builder_;
};

Bytes FlatTree::file_bytes(std::string_view identifier) const {
  return Writer().finish(*this, std::string(identifier));
}

}  // namespace textlite::quantize

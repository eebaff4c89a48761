#include "android/tools/flat_tree.h"

#include <algorithm>

#include "device/base/error.h"

namespace textlite::android {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

FlatTree::FlatTree(const void* table, const flatbuffers::TypeTable& type) : type_(&type) {
  const auto& source = *static_cast<const flatbuffers::Table*>(table);
  const auto end = flatbuffers::ReadScalar<FieldId>(source.GetVTable());
  for (FieldId number = 0, id = 0; (id = flatbuffers::FieldIndexToOffset(number)) < end; ++number) {
    if (!source.CheckField(id)) continue;
    if (number >= type.num_elems || form_of(id).name.starts_with("unknown_")) {
      fail(ErrorCode::Unsupported,
           "one of its tables has a field {} that textlite does not know, and so could not keep", number);
    }
    const StoredField stored(table, type, id);
    Field& field = fields_[id];
    field.bytes = stored.bytes;
    field.texts = {stored.texts.begin(), stored.texts.end()};
    for (const void* element : stored.tables) field.tables.emplace_back(element, *stored.table_type);
  }
}

FlatTree& FlatTree::table(FieldId field) {
  std::vector<FlatTree>& only = tables(field);
  if (only.empty()) only.emplace_back(empty_part(), *form_of(field).table_type);
  return only.front();
}

Offset<void> FlatTree::write(FlatBufferBuilder& builder) const {
  // What a table points to must be written before it.
  std::map<FieldId, Offset<void>> offsets;
  for (const auto& [id, field] : fields_) {
    const StoredField form = form_of(id);
    if (form.code.is_repeating || form.code.base_type >= flatbuffers::ET_STRING)
      offsets[id] = write(field, form, builder);
  }
  const flatbuffers::uoffset_t start = builder.StartTable();
  for (const auto& [id, offset] : offsets) builder.AddOffset(id, offset);
  // The widest numbers first, which wastes no padding.
  const auto add_numbers = [&](auto value) {
    for (const auto& [id, field] : fields_) {
      if (offsets.contains(id) || field.bytes.size() != sizeof value) continue;
      std::memcpy(&value, field.bytes.data(), sizeof value);
      builder.AddElement(id, value);
    }
  };
  add_numbers(uint64_t{});
  add_numbers(uint32_t{});
  add_numbers(uint8_t{});
  return {builder.EndTable(start)};
}

Offset<void> FlatTree::write(const Field& field, const StoredField& form, FlatBufferBuilder& builder) {
  if (form.code.base_type < flatbuffers::ET_STRING) {
    constexpr size_t kAndroidsAlignment = 16;
    const size_t size = field.bytes.size();
    builder.ForceVectorAlignment(
        size, 1, form.width == 8 || form.name.ends_with("_file") ? kAndroidsAlignment : form.width);
    uint8_t* elements = nullptr;
    const auto offset = builder.CreateUninitializedVector(size / form.width, form.width, &elements);
    std::copy_n(field.bytes.data(), size / form.width * form.width, elements);
    return {offset};
  }
  if (!form.code.is_repeating) {
    return form.table_type != nullptr ? field.tables.front().write(builder)
                                      : builder.CreateSharedString(field.bytes).Union();
  }
  std::vector<Offset<void>> elements;
  for (const std::string& text : field.texts) elements.push_back(builder.CreateSharedString(text).Union());
  for (const FlatTree& table : field.tables) elements.push_back(table.write(builder));
  return builder.CreateVector(elements).Union();
}

Bytes FlatTree::file_bytes(const AndroidFormat& format) const {
  FlatBufferBuilder builder;
  builder.Finish(write(builder), format.identifier);
  return Bytes::own(std::vector(builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()));
}

}  // namespace textlite::android

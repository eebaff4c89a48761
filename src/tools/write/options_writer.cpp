#include "tools/write/options_writer.h"

#include <flatbuffers/flatbuffers.h>

#include <cstring>

#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "device/tflite/option_tables.h"

namespace textlite {
namespace {

using RawField = ForeignOptions::Field;

template <typename T>
void add_option(int id, int32_t default_value, const T& value, std::vector<RawField>& fields) {
  if (value == static_cast<T>(default_value)) return;
  fields.push_back({id, sizeof(T) == 1 ? FieldLayout::Scalar1 : FieldLayout::Scalar4,
                    Bytes::copy({reinterpret_cast<const char*>(&value), sizeof(T)})});
}

void add_option(int id, int32_t /*default_value*/, const std::vector<int32_t>& values,
                std::vector<RawField>& fields) {
  fields.push_back({id, FieldLayout::Vector4, Bytes::own(values)});
}

/// Spells a known operator's options in the form that an unknown one's are kept in.
ForeignOptions raw_options(const Operator& op) {
  const OptionTable table = option_table_of(op.code);
  ForeignOptions raw{.tag = table.tag};
  for (int id = 0; const OptionField& field : table.fields) {
    std::visit([&](auto member) { add_option(id, field.default_value, op.options.*member, raw.fields); },
               field.member);
    ++id;
  }
  return raw;
}

flatbuffers::Offset<void> write_sequence(const RawField& field, flatbuffers::FlatBufferBuilder& builder) {
  if (field.layout == FieldLayout::String)
    return builder.CreateString(std::string(field.value.text())).Union();
  const size_t size = element_size(field.layout);
  uint8_t* elements = nullptr;
  const auto offset = builder.CreateUninitializedVector(field.value.size() / size, size, &elements);
  std::ranges::copy(field.value.view(), elements);
  return offset;
}

template <typename T>
void add_scalar(const RawField& field, flatbuffers::FlatBufferBuilder& builder) {
  T value = 0;
  std::memcpy(&value, field.value.data(), sizeof(T));
  builder.AddElement<T>(flatbuffers::FieldIndexToOffset(field.id), value);
}

uint32_t write_raw_table(const std::vector<RawField>& fields, flatbuffers::FlatBufferBuilder& builder) {
  std::vector<flatbuffers::Offset<void>> sequences;
  sequences.reserve(fields.size());
  for (const RawField& field : fields) {
    sequences.push_back(is_scalar(field.layout) ? 0 : write_sequence(field, builder));
  }
  const flatbuffers::uoffset_t start = builder.StartTable();
  for (size_t index = 0; const RawField& field : fields) {
    if (field.layout == FieldLayout::Scalar1) add_scalar<uint8_t>(field, builder);
    if (field.layout == FieldLayout::Scalar4) add_scalar<uint32_t>(field, builder);
    if (field.layout == FieldLayout::Scalar8) add_scalar<uint64_t>(field, builder);
    builder.AddOffset(flatbuffers::FieldIndexToOffset(field.id), sequences[index++]);
  }
  return builder.EndTable(start);
}

}  // namespace

WrittenOptions write_options(const Operator& op, flatbuffers::FlatBufferBuilder& builder) {
  const ForeignOptions options =
      op.foreign_options && !is_known(op.code) ? *op.foreign_options : raw_options(op);
  if (options.tag == 0) return {};
  if (!options.complete) {
    fail(
        ErrorCode::Unsupported,
        "{} has options that are newer than this version of textlite, which therefore cannot write the model",
        operator_name(op));
  }
  return {options.tag, options.second_union, write_raw_table(options.fields, builder)};
}

}  // namespace textlite

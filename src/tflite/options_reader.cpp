#include "tflite/options_reader.h"

#include <tflite_model_generated.h>

#include "graph/op_table.h"
#include "tflite/option_tables.h"
#include "tflite/wire_source.h"

namespace textlite {
namespace {

/// The schema leaves an options table's fields undeclared, so each is verified as it is read.
class OptionsTable {
 public:
  OptionsTable(const wire::Opaque& table, WireSource& source)
      : table_(reinterpret_cast<const flatbuffers::Table&>(table)), source_(source) {}

  /// The bytes of a scalar, or the elements of a vector or string. Nothing if the field is left out.
  std::optional<Bytes> field(int id, FieldLayout layout) const {
    const flatbuffers::voffset_t slot = flatbuffers::FieldIndexToOffset(id);
    if (!table_.CheckField(slot)) return std::nullopt;
    if (is_scalar(layout)) return source_.bytes().slice(table_.GetAddressOf(slot), element_size(layout));

    const auto* vector = table_.VerifyOffset(source_.verifier(), slot)
                             ? table_.GetPointer<const flatbuffers::Vector<uint8_t>*>(slot)
                             : nullptr;
    if (vector == nullptr || !source_.verifier().VerifyVector(vector)) {
      fail(ErrorCode::Damaged, "its options lie outside the file");
    }
    const Bytes elements = source_.bytes().slice(vector->data(), vector->size() * element_size(layout));
    source_.charge(elements.size());
    return elements;
  }

  bool has_field_from(size_t first_id) const {
    const size_t end = flatbuffers::ReadScalar<flatbuffers::voffset_t>(table_.GetVTable());
    source_.charge(end / 8);
    for (size_t slot = flatbuffers::FieldIndexToOffset(first_id); slot < end; slot += 2) {
      if (table_.CheckField(slot)) return true;
    }
    return false;
  }

  template <typename T>
  T scalar(int id, int32_t default_value) const {
    auto value = static_cast<T>(default_value);
    if (const auto bytes = field(id, sizeof(T) == 1 ? FieldLayout::Scalar1 : FieldLayout::Scalar4)) {
      std::memcpy(&value, bytes->data(), sizeof(T));
    }
    return value;
  }

  template <typename T>
  void read(int id, int32_t default_value, T& value) const {
    value = scalar<T>(id, default_value);
  }
  void read(int id, int32_t default_value, bool& value) const {
    value = scalar<uint8_t>(id, default_value) != 0;
  }
  void read(int id, int32_t /*default_value*/, std::vector<int32_t>& values) const {
    const Bytes elements = field(id, FieldLayout::Vector4).value_or(Bytes());
    values.assign(elements.as<int32_t>().begin(), elements.as<int32_t>().end());
  }

 private:
  const flatbuffers::Table& table_;
  WireSource& source_;
};

void read_known_options(const wire::Operator& stored, WireSource& source, Operator& op) {
  const OptionTable layout = option_table_of(op.code);
  if (layout.tag == 0) return;
  if (stored.options_tag() != layout.tag || stored.options() == nullptr) {
    // As in LiteRT, a missing table means zeros, whatever its fields' defaults are.
    for (const OptionField& field : layout.fields) {
      std::visit([&](auto member) { op.options.*member = {}; }, field.member);
    }
    return;
  }
  const OptionsTable table(*stored.options(), source);
  if (table.has_field_from(layout.fields.size())) {
    fail(ErrorCode::Unsupported, "it has an option that is newer than this version of textlite");
  }
  for (int id = 0; const OptionField& field : layout.fields) {
    std::visit([&](auto member) { table.read(id, field.default_value, op.options.*member); }, field.member);
    ++id;
  }
  if (op.options.activation > Activation::SignBit || op.options.padding > Padding::Valid) {
    fail(ErrorCode::Damaged, "its fused activation or its padding is of no known kind");
  }
}

std::shared_ptr<const ForeignOptions> read_foreign_options(const wire::Operator& stored, WireSource& source) {
  ForeignOptions options;
  options.second_union = stored.second_options_tag() != 0;
  options.tag = options.second_union ? stored.second_options_tag() : stored.options_tag();
  const wire::Opaque* fields = options.second_union ? stored.second_options() : stored.options();
  if (options.tag == 0 || fields == nullptr) return nullptr;

  const OptionsTable table(*fields, source);
  const std::string_view layouts = foreign_layout(options.tag, options.second_union);
  for (int id = 0; id < layouts.size(); ++id) {
    const auto layout = static_cast<FieldLayout>(layouts[id]);
    if (auto value = table.field(id, layout)) options.fields.push_back({id, layout, std::move(*value)});
  }
  options.complete = !table.has_field_from(layouts.size());
  return std::make_shared<const ForeignOptions>(std::move(options));
}

}  // namespace

void read_options(const wire::Operator& stored, WireSource& source, Operator& op) {
  if (is_known(op.code)) {
    read_known_options(stored, source, op);
  } else {
    op.foreign_options = read_foreign_options(stored, source);
  }
}

}  // namespace textlite

#include "device/tflite/options_reader.h"

#include <tflite_model_generated.h>

#include "device/graph/op_table.h"
#include "device/tflite/flat_table.h"
#include "device/tflite/option_tables.h"
#include "device/tflite/wire_source.h"

namespace textlite {
namespace {

/// The schema leaves an options table's fields undeclared, so they are read by number.
class OptionsTable {
 public:
  OptionsTable(const wire::Opaque& table, WireSource& source)
      : table_(source.bytes().view(), reinterpret_cast<const uint8_t*>(&table) - source.bytes().data()),
        source_(source) {}

  /// The bytes of a scalar, or the elements of a vector or string. Nothing if the field is left out.
  std::optional<Bytes> field(int id, FieldLayout layout) const {
    if (!table_.has(id)) return std::nullopt;
    const size_t width = element_size(layout);
    const auto bytes = is_scalar(layout) ? table_.number_bytes(id, width) : table_.vector_bytes(id, width);
    source_.charge(bytes.size());
    return source_.bytes().slice(bytes.data(), bytes.size());
  }

  bool has_field_from(size_t first_id) const {
    source_.charge(table_.field_count() / 4);
    for (auto id = static_cast<int>(first_id); id < table_.field_count(); ++id) {
      if (table_.has(id)) return true;
    }
    return false;
  }

  template <typename T>
  void read(int id, int32_t default_value, T& value) const {
    value = table_.number(id, static_cast<T>(default_value));
  }
  void read(int id, int32_t default_value, bool& value) const { value = table_.flag(id, default_value != 0); }
  void read(int id, int32_t /*default_value*/, std::vector<int32_t>& values) const {
    values = table_.numbers<int32_t>(id);
    source_.charge(values.size() * sizeof(int32_t));
  }

 private:
  FlatTable table_;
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

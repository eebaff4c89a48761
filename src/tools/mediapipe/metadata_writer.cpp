#include "tools/mediapipe/metadata_writer.h"

#include <flatbuffers/idl.h>
#include <tflite_metadata_generated.h>
#include <tflite_metadata_schema.h>

#include <set>
#include <tuple>

#include "device/base/error.h"
#include "device/tflite/metadata_fields.h"
#include "tools/write/releases.h"

namespace textlite::mediapipe {
namespace {

using metadata::ModelInfo;

/// Serializes a description, and notes on the way which files it names and which parser it needs.
class InfoWriter {
 public:
  explicit InfoWriter(ModelInfo info) { builder_.Finish(store(info), metadata::wire::ModelIdentifier()); }

  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
  }

  Release needed_parser{{1, 0, 0}};
  std::set<std::string> file_names;

 private:
  using Ref = flatbuffers::Offset<void>;

  void need(bool used, Release release) {
    needed_parser = used ? std::max(needed_parser, release) : needed_parser;
  }

  void note(const auto& /*table*/) {}
  void note(const metadata::Content& content) {
    need(content.kind == metadata::ContentKind::Audio, {{1, 3, 0}});
  }
  void note(const metadata::FileReference& file) {
    file_names.insert(file.name);
    need(file.role == metadata::FileRole::Vocabulary, {{1, 0, 1}});
    need(file.role == metadata::FileRole::SearchIndex, {{1, 4, 0}});
    need(!file.version.empty(), {{1, 4, 1}});
  }
  void note(const metadata::ProcessUnit& unit) {
    need(unit.kind >= metadata::UnitKind::BertTokenizer, {{1, 1, 0}});
    need(unit.kind == metadata::UnitKind::RegexTokenizer, {{1, 2, 1}});
  }
  void note(const metadata::GraphInfo& graph) {
    need(!graph.input_units.empty() || !graph.output_units.empty(), {{1, 1, 0}});
    need(!graph.input_groups.empty() || !graph.output_groups.empty(), {{1, 2, 0}});
    need(!graph.custom.empty(), {{1, 5, 0}});
  }

  // Each `store` returns what the parent table holds: a scalar, or the place of what it has written.
  template <typename Field>
  std::conditional_t<std::is_scalar_v<Field>, Field, Ref> store(Field& field) {
    if constexpr (std::is_scalar_v<Field>) {
      return field;
    } else if constexpr (std::is_same_v<Field, std::string>) {
      return field.empty() ? Ref() : builder_.CreateString(field).Union();
    } else if constexpr (std::is_same_v<Field, Bytes>) {
      builder_.ForceVectorAlignment(field.size(), 1, 16);
      return builder_.CreateVector(field.data(), field.size()).Union();
    } else {
      note(field);
      Ref table;
      metadata::visit_fields(field, [&](auto&... fields) {
        // The braces fix the order, so that every compiler writes the same bytes.
        std::apply([&](auto... values) { table = finish_table(values...); }, std::tuple{store(fields)...});
      });
      return table;
    }
  }

  template <typename Table>
  Ref store(std::optional<Table>& table) {
    return table ? store(*table) : Ref();
  }

  template <typename Item>
  Ref store(std::vector<Item>& items) {
    if (items.empty()) return {};
    if constexpr (std::is_same_v<Item, std::string>) return builder_.CreateVectorOfStrings(items).Union();
    std::vector<std::conditional_t<std::is_scalar_v<Item>, Item, Ref>> stored;
    stored.reserve(items.size());
    for (Item& item : items) stored.push_back(store(item));
    return builder_.CreateVector(stored).Union();
  }

  void add(flatbuffers::voffset_t slot, Ref place) { builder_.AddOffset(slot, place); }
  void add(flatbuffers::voffset_t slot, auto scalar) { builder_.AddElement(slot, scalar, {}); }

  Ref finish_table(auto... values) {
    const flatbuffers::uoffset_t start = builder_.StartTable();
    [[maybe_unused]] flatbuffers::voffset_t id = 0;
    (add(flatbuffers::FieldIndexToOffset(id++), values), ...);
    return builder_.EndTable(start);
  }

  flatbuffers::FlatBufferBuilder builder_;
};

/// A damaged description names no files that could be told from others.
ModelInfo old_info(const ModelFile& model) {
  try {
    return metadata::read(model).value_or(ModelInfo());
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

void check_packed_files(const ModelInfo& info, const ModelFile& model) {
  const InfoWriter writer(info);
  for (const std::string& name : writer.file_names) metadata::packed_file(model, {.name = name});
}

void store_metadata(ModelInfo info, ModelFile& model) {
  info.min_parser_version =
      std::max(InfoWriter(info).needed_parser, Release::parse(info.min_parser_version)).to_string();
  const InfoWriter before(old_info(model));
  const InfoWriter after(info);
  std::erase_if(model.packed_files, [&](const NamedBytes& file) {
    return before.file_names.contains(file.name) && !after.file_names.contains(file.name);
  });
  check_packed_files(info, model);
  // In order of name, so that the order of earlier changes leaves no trace in the file.
  std::ranges::stable_sort(model.packed_files, {}, &NamedBytes::name);
  if (!info.graphs.empty() && !info.graphs[0].input_units.empty()) {
    for (const TensorId id : model.graphs[0].inputs) model.graphs[0].tensors[id].has_rank = true;
  }
  set_entry(model.metadata, std::string(metadata::kEntryName), Bytes::copy(after.bytes()));
}

std::string metadata_json(const ModelInfo& info, bool indented) {
  const InfoWriter copy(info);
  flatbuffers::Parser schema;
  schema.opts.strict_json = true;
  schema.opts.natural_utf8 = true;
  schema.opts.indent_step = indented ? 2 : -1;
  std::string json;
  if (!schema.Parse(kMetadataSchema) || !flatbuffers::GenerateText(schema, copy.bytes().data(), &json)) {
    fail(ErrorCode::Damaged,
         "the MediaPipe metadata holds text that is not UTF-8; write it anew with `textlite metadata`");
  }
  return json;
}

}  // namespace textlite::mediapipe

#include "tools/mediapipe/metadata_writer.h"

#include <flatbuffers/idl.h>
#include <tflite_metadata_generated.h>
#include <tflite_metadata_schema.h>

#include <set>

#include "device/base/error.h"
#include "tools/write/releases.h"

namespace textlite::mediapipe {
namespace {

namespace wire = metadata::wire;
using metadata::Content;
using metadata::ContentKind;
using metadata::FileReference;
using metadata::FileRole;
using metadata::GraphInfo;
using metadata::ModelInfo;
using metadata::ProcessUnit;
using metadata::Stats;
using metadata::TensorGroup;
using metadata::TensorInfo;
using metadata::UnitKind;

/// Serializes a description, and notes on the way which files it names and which parser it needs.
class InfoWriter {
 public:
  explicit InfoWriter(const ModelInfo& info) {
    const auto graphs = list(info.graphs, &InfoWriter::write_graph);
    const auto files = list(info.files, &InfoWriter::write_reference);
    const auto [name, description, version, author, license, parser] =
        std::array{text(info.name),   text(info.description), text(info.version),
                   text(info.author), text(info.license),     text(info.min_parser_version)};
    wire::FinishModelBuffer(builder_, wire::CreateModel(builder_, name, description, version, graphs, author,
                                                        license, files, parser));
  }

  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
  }
  Release needed_parser() const { return needed_; }
  const std::set<std::string>& file_names() const { return file_names_; }

 private:
  template <typename Table>
  using Ref = flatbuffers::Offset<Table>;

  void need(bool used, Release release) { needed_ = used ? std::max(needed_, release) : needed_; }

  Ref<flatbuffers::String> text(const std::string& value) {
    return value.empty() ? 0 : builder_.CreateString(value);
  }
  Ref<flatbuffers::String> list_text(const std::string& value) { return builder_.CreateString(value); }

  template <typename T>
  Ref<flatbuffers::Vector<T>> values(const std::vector<T>& items) {
    return items.empty() ? 0 : builder_.CreateVector(items);
  }

  template <typename Item, typename Table>
  Ref<flatbuffers::Vector<Ref<Table>>> list(const std::vector<Item>& items,
                                            Ref<Table> (InfoWriter::*write)(const Item&)) {
    std::vector<Ref<Table>> tables;
    tables.reserve(items.size());
    for (const Item& item : items) tables.push_back((this->*write)(item));
    return values(tables);
  }

  Ref<wire::File> write_reference(const FileReference& file) {
    file_names_.insert(file.name);
    need(file.role == FileRole::Vocabulary, {{1, 0, 1}});
    need(file.role == FileRole::SearchIndex, {{1, 4, 0}});
    need(!file.version.empty(), {{1, 4, 1}});
    const auto [name, description, locale, version] =
        std::array{text(file.name), text(file.description), text(file.locale), text(file.version)};
    return wire::CreateFile(builder_, name, description, static_cast<wire::FileRole>(file.role), locale,
                            version);
  }

  Ref<void> write_step(const ProcessUnit& unit) {
    const auto vocabularies = list(unit.vocabularies, &InfoWriter::write_reference);
    const auto models = list(unit.sentencepiece_models, &InfoWriter::write_reference);
    const auto [mean, deviation] = std::array{values(unit.mean), values(unit.deviation)};
    switch (unit.kind) {
      case UnitKind::Normalization:
        return wire::CreateNormalization(builder_, mean, deviation).Union();
      case UnitKind::ScoreCalibration:
        return wire::CreateCalibration(builder_, static_cast<wire::ScoreTransform>(unit.transform),
                                       unit.default_score)
            .Union();
      case UnitKind::ScoreThreshold:
        return wire::CreateThreshold(builder_, unit.threshold).Union();
      case UnitKind::BertTokenizer:
        return wire::CreateWordPiece(builder_, vocabularies).Union();
      case UnitKind::SentencePieceTokenizer:
        return wire::CreateSentencePiece(builder_, models, vocabularies).Union();
      case UnitKind::RegexTokenizer:
        return wire::CreateRegex(builder_, text(unit.delimiter_pattern), vocabularies).Union();
      default:
        return 0;
    }
  }

  Ref<wire::Unit> write_unit(const ProcessUnit& unit) {
    need(unit.kind >= UnitKind::BertTokenizer, {{1, 1, 0}});
    need(unit.kind == UnitKind::RegexTokenizer, {{1, 2, 1}});
    return wire::CreateUnit(builder_, static_cast<wire::Step>(unit.kind), write_step(unit));
  }

  Ref<void> write_properties(const Content& content) {
    const auto& size = content.default_size;
    switch (content.kind) {
      case ContentKind::Feature:
        return wire::CreateFeature(builder_).Union();
      case ContentKind::Image:
        return wire::CreateImage(builder_, static_cast<wire::ColorSpace>(content.color_space),
                                 size ? wire::CreateSize(builder_, (*size)[0], (*size)[1]) : 0)
            .Union();
      case ContentKind::BoundingBox:
        return wire::CreateBox(builder_, values(content.box_order),
                               static_cast<wire::BoxForm>(content.box_type),
                               static_cast<wire::BoxUnit>(content.coordinate_type))
            .Union();
      case ContentKind::Audio:
        return wire::CreateAudio(builder_, content.sample_rate, content.channels).Union();
      default:
        return 0;
    }
  }

  Ref<wire::Content> write_content(const Content& content) {
    need(content.kind == ContentKind::Audio, {{1, 3, 0}});
    const auto axes = content.axes ? wire::CreateAxes(builder_, (*content.axes)[0], (*content.axes)[1]) : 0;
    return wire::CreateContent(builder_, static_cast<wire::Properties>(content.kind),
                               write_properties(content), axes);
  }

  Ref<wire::Stats> write_stats(const Stats& stats) {
    const auto [maximums, minimums] = std::array{values(stats.maximums), values(stats.minimums)};
    return wire::CreateStats(builder_, maximums, minimums);
  }

  Ref<wire::Tensor> write_tensor(const TensorInfo& tensor) {
    const auto [name, description] = std::array{text(tensor.name), text(tensor.description)};
    const auto dimension_names = list(tensor.dimension_names, &InfoWriter::list_text);
    const auto content = tensor.content ? write_content(*tensor.content) : 0;
    const auto units = list(tensor.units, &InfoWriter::write_unit);
    const auto stats = tensor.stats ? write_stats(*tensor.stats) : 0;
    const auto files = list(tensor.files, &InfoWriter::write_reference);
    return wire::CreateTensor(builder_, name, description, dimension_names, content, units, stats, files);
  }

  Ref<wire::Group> write_group(const TensorGroup& group) {
    need(true, {{1, 2, 0}});
    const auto name = text(group.name);
    return wire::CreateGroup(builder_, name, list(group.tensor_names, &InfoWriter::list_text));
  }

  Ref<wire::Custom> write_custom(const NamedBytes& custom) {
    need(true, {{1, 5, 0}});
    const auto name = text(custom.name);
    builder_.ForceVectorAlignment(custom.bytes.size(), 1, 16);
    return wire::CreateCustom(builder_, name,
                              builder_.CreateVector(custom.bytes.data(), custom.bytes.size()));
  }

  Ref<wire::Graph> write_graph(const GraphInfo& graph) {
    need(!graph.input_units.empty() || !graph.output_units.empty(), {{1, 1, 0}});
    const auto [name, description] = std::array{text(graph.name), text(graph.description)};
    const auto inputs = list(graph.inputs, &InfoWriter::write_tensor);
    const auto outputs = list(graph.outputs, &InfoWriter::write_tensor);
    const auto files = list(graph.files, &InfoWriter::write_reference);
    const auto input_units = list(graph.input_units, &InfoWriter::write_unit);
    const auto output_units = list(graph.output_units, &InfoWriter::write_unit);
    const auto input_groups = list(graph.input_groups, &InfoWriter::write_group);
    const auto output_groups = list(graph.output_groups, &InfoWriter::write_group);
    const auto custom = list(graph.custom, &InfoWriter::write_custom);
    return wire::CreateGraph(builder_, name, description, inputs, outputs, files, input_units, output_units,
                             input_groups, output_groups, custom);
  }

  flatbuffers::FlatBufferBuilder builder_;
  Release needed_{{1, 0, 0}};
  std::set<std::string> file_names_;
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
  for (const std::string& name : writer.file_names()) metadata::packed_file(model, {.name = name});
}

void store_metadata(ModelInfo info, ModelFile& model) {
  info.min_parser_version =
      std::max(InfoWriter(info).needed_parser(), Release::parse(info.min_parser_version)).to_string();
  const InfoWriter before(old_info(model));
  const InfoWriter after(info);
  std::erase_if(model.packed_files, [&](const NamedBytes& file) {
    return before.file_names().contains(file.name) && !after.file_names().contains(file.name);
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

#include <tflite_metadata_generated.h>

#include "device/tflite/metadata.h"
#include "device/tflite/wire_source.h"

namespace textlite::metadata {
namespace {

/// Reads each item of a list with `read`.
template <typename Item, typename Result>
std::vector<Result> read_list(const flatbuffers::Vector<flatbuffers::Offset<Item>>* items, WireSource& source,
                              Result (*read)(const Item&, WireSource&)) {
  return source.each(items, [&](const Item& item) { return read(item, source); });
}

std::string read_name(const flatbuffers::String& stored, WireSource& source) { return source.text(&stored); }

FileReference read_reference(const wire::File& stored, WireSource& source) {
  return {.name = source.text(stored.name()),
          .description = source.text(stored.description()),
          .role = static_cast<FileRole>(stored.type()),
          .locale = source.text(stored.locale()),
          .version = source.text(stored.version())};
}

ProcessUnit read_unit(const wire::Unit& stored, WireSource& source) {
  ProcessUnit unit;
  if (stored.options() == nullptr || stored.options_type() > wire::Step::MAX) return unit;
  unit.kind = static_cast<UnitKind>(stored.options_type());
  if (const auto* normalization = stored.options_as_NormalizationOptions()) {
    unit.mean = source.values(normalization->mean());
    unit.deviation = source.values(normalization->std());
  } else if (const auto* calibration = stored.options_as_ScoreCalibrationOptions()) {
    unit.transform = static_cast<ScoreTransform>(calibration->score_transformation());
    unit.default_score = calibration->default_score();
  } else if (const auto* threshold = stored.options_as_ScoreThresholdingOptions()) {
    unit.threshold = threshold->global_score_threshold();
  } else if (const auto* wordpiece = stored.options_as_BertTokenizerOptions()) {
    unit.vocabularies = read_list(wordpiece->vocab_file(), source, read_reference);
  } else if (const auto* sentencepiece = stored.options_as_SentencePieceTokenizerOptions()) {
    unit.sentencepiece_models = read_list(sentencepiece->sentencePiece_model(), source, read_reference);
    unit.vocabularies = read_list(sentencepiece->vocab_file(), source, read_reference);
  } else if (const auto* regex = stored.options_as_RegexTokenizerOptions()) {
    unit.delimiter_pattern = source.text(regex->delim_regex_pattern());
    unit.vocabularies = read_list(regex->vocab_file(), source, read_reference);
  }
  return unit;
}

Content read_content(const wire::Content& stored, WireSource& source) {
  Content content;
  if (const auto* axes = stored.range()) content.axes = {axes->min(), axes->max()};
  if (stored.content_properties_type() > wire::Properties::MAX) return content;
  content.kind = static_cast<ContentKind>(stored.content_properties_type());
  if (const auto* image = stored.content_properties_as_ImageProperties()) {
    content.color_space = static_cast<ColorSpace>(image->color_space());
    if (const auto* size = image->default_size()) content.default_size = {size->width(), size->height()};
  } else if (const auto* box = stored.content_properties_as_BoundingBoxProperties()) {
    content.box_order = source.values(box->index());
    content.box_type = static_cast<uint8_t>(box->type());
    content.coordinate_type = static_cast<uint8_t>(box->coordinate_type());
  } else if (const auto* audio = stored.content_properties_as_AudioProperties()) {
    content.sample_rate = audio->sample_rate();
    content.channels = audio->channels();
  }
  return content;
}

TensorInfo read_tensor_info(const wire::Tensor& stored, WireSource& source) {
  TensorInfo tensor{.name = source.text(stored.name()),
                    .description = source.text(stored.description()),
                    .dimension_names = read_list(stored.dimension_names(), source, read_name),
                    .units = read_list(stored.process_units(), source, read_unit),
                    .files = read_list(stored.associated_files(), source, read_reference)};
  if (const auto* content = stored.content()) tensor.content = read_content(*content, source);
  if (const auto* stats = stored.stats()) {
    tensor.stats = Stats{source.values(stats->max()), source.values(stats->min())};
  }
  return tensor;
}

TensorGroup read_group(const wire::Group& stored, WireSource& source) {
  return {source.text(stored.name()), read_list(stored.tensor_names(), source, read_name)};
}

NamedBytes read_custom(const wire::Custom& stored, WireSource& source) {
  NamedBytes custom{source.text(stored.name()), source.view(stored.data())};
  source.charge(custom.bytes.size());
  return custom;
}

GraphInfo read_graph_info(const wire::Graph& stored, WireSource& source) {
  return {.name = source.text(stored.name()),
          .description = source.text(stored.description()),
          .inputs = read_list(stored.input_tensor_metadata(), source, read_tensor_info),
          .outputs = read_list(stored.output_tensor_metadata(), source, read_tensor_info),
          .files = read_list(stored.associated_files(), source, read_reference),
          .input_units = read_list(stored.input_process_units(), source, read_unit),
          .output_units = read_list(stored.output_process_units(), source, read_unit),
          .input_groups = read_list(stored.input_tensor_groups(), source, read_group),
          .output_groups = read_list(stored.output_tensor_groups(), source, read_group),
          .custom = read_list(stored.custom_metadata(), source, read_custom)};
}

ModelInfo read_model_info(const Bytes& entry) {
  // Verifying one table may walk a list of strings as long as the entry, so a large entry gets few tables.
  WireSource source(entry, std::clamp<size_t>((1 << 30) / (entry.size() + 1), 64, 1 << 14));
  const auto* stored = source.verified_root<wire::Model>(wire::ModelIdentifier());
  if (stored == nullptr) fail(ErrorCode::Damaged, "its tables do not lie within it");
  ModelInfo info{.name = source.text(stored->name()),
                 .description = source.text(stored->description()),
                 .version = source.text(stored->version()),
                 .author = source.text(stored->author()),
                 .license = source.text(stored->license()),
                 .min_parser_version = source.text(stored->min_parser_version()),
                 .graphs = read_list(stored->subgraph_metadata(), source, read_graph_info),
                 .files = read_list(stored->associated_files(), source, read_reference)};
  if (info.graphs.empty()) info.graphs.emplace_back();
  return info;
}

}  // namespace

std::optional<ModelInfo> read(const ModelFile& model) {
  const Bytes* entry = find_entry(model.metadata, kEntryName);
  if (entry == nullptr) return std::nullopt;
  try {
    return read_model_info(*entry);
  } catch (const Error& error) {
    fail(error.code(), "the MediaPipe metadata is damaged ({}); write it anew with `textlite metadata`",
         error.what());
  }
}

}  // namespace textlite::metadata

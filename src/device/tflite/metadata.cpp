#include "device/tflite/metadata.h"

#include <tflite_metadata_generated.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "device/base/error.h"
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

std::vector<std::string_view> split_at(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

/// One label a line, as MediaPipe counts them: only a last empty line is dropped.
std::vector<std::string> parse_labels(std::string_view text) {
  std::vector<std::string> labels;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    labels.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
  return labels;
}

float parse_parameter(std::string_view field) {
  const std::string text(field.substr(0, field.find_last_not_of(" \t\r") + 1));
  char* end = nullptr;
  const float value = std::strtof(text.c_str(), &end);
  if (text.empty() || end != text.c_str() + text.size() || !std::isfinite(value)) {
    fail(ErrorCode::BadInput, "'{}' is not a number", text);
  }
  return value;
}

ScoreCalibration::Sigmoid parse_sigmoid(std::string_view line) {
  const std::vector<std::string_view> fields = split_at(line, ',');
  if (fields.size() != 3 && fields.size() != 4) {
    fail(ErrorCode::BadInput, "expected scale,slope,offset and perhaps min_score, but found {} fields",
         fields.size());
  }
  ScoreCalibration::Sigmoid sigmoid{parse_parameter(fields[0]), parse_parameter(fields[1]),
                                    parse_parameter(fields[2])};
  if (fields.size() == 4) sigmoid.min_score = parse_parameter(fields[3]);
  if (sigmoid.scale < 0) fail(ErrorCode::BadInput, "the scale {} is negative", sigmoid.scale);
  return sigmoid;
}

/// Below a tiny floor the curve is mirrored, so that it stays finite and keeps the order of scores.
float finite_log(float value) {
  constexpr float kFloor = 1e-16F;
  return value < kFloor ? 2 * std::log(kFloor) - std::log(2 * kFloor - value) : std::log(value);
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

const ProcessUnit* find_unit(const std::vector<ProcessUnit>& units, UnitKind kind) {
  const auto found = std::ranges::find(units, kind, &ProcessUnit::kind);
  return found == units.end() ? nullptr : &*found;
}

const FileReference* find_file(const std::vector<FileReference>& files, FileRole role) {
  const auto found = std::ranges::find(files, role, &FileReference::role);
  return found == files.end() ? nullptr : &*found;
}

int find_tensor(const std::vector<TensorInfo>& tensors, std::string_view name) {
  const auto found = std::ranges::find(tensors, name, &TensorInfo::name);
  return found == tensors.end() ? -1 : static_cast<int>(found - tensors.begin());
}

const ProcessUnit* find_tokenizer(const GraphInfo& graph) {
  const auto is_tokenizer = [](const ProcessUnit& unit) { return unit.kind >= UnitKind::BertTokenizer; };
  if (!graph.input_units.empty() && is_tokenizer(graph.input_units[0])) return graph.input_units.data();
  if (graph.inputs.size() != 1) return nullptr;
  const auto found = std::ranges::find_if(graph.inputs[0].units, is_tokenizer);
  return found == graph.inputs[0].units.end() ? nullptr : &*found;
}

Bytes packed_file(const ModelFile& model, const FileReference& file) {
  if (const Bytes* contents = find_entry(model.packed_files, file.name)) return *contents;
  fail(ErrorCode::Damaged,
       "the metadata names the file {}, but the zip behind the model is cut off or lacks it; copy the model "
       "again, or pack the file with `textlite metadata`",
       file.name);
}

Bytes tokenizer_file(const ModelFile& model, const ProcessUnit& tokenizer) {
  const std::vector<FileReference>& files = tokenizer.kind == UnitKind::SentencePieceTokenizer
                                                ? tokenizer.sentencepiece_models
                                                : tokenizer.vocabularies;
  if (files.empty()) {
    fail(ErrorCode::Damaged, "the metadata's tokenizer names no file; add one with `textlite metadata`");
  }
  return packed_file(model, files[0]);
}

std::vector<std::string> labels_of(const ModelFile& model, const TensorInfo& output,
                                   std::string_view locale) {
  for (const FileReference& file : output.files) {
    if (file.role == FileRole::AxisLabels && (locale.empty() || file.locale == locale)) {
      return parse_labels(packed_file(model, file).text());
    }
  }
  return {};
}

float ScoreCalibration::apply(size_t class_index, float score) const {
  if (class_index >= sigmoids.size()) return default_score;
  const std::optional<Sigmoid>& sigmoid = sigmoids[class_index];
  if (!sigmoid || score < sigmoid->min_score) return default_score;
  if (transform == ScoreTransform::Log) score = finite_log(score);
  if (transform == ScoreTransform::InverseLogistic) score = finite_log(score) - finite_log(1 - score);
  return sigmoid->scale / (1 + std::exp(-(sigmoid->slope * score + sigmoid->offset)));
}

std::vector<std::optional<ScoreCalibration::Sigmoid>> parse_sigmoids(std::string_view text) {
  std::vector<std::optional<ScoreCalibration::Sigmoid>> sigmoids;
  for (const std::string_view line : split_at(text, '\n')) {
    sigmoids.emplace_back();
    if (line.empty()) continue;
    sigmoids.back() =
        in_context(fmt::format("line {}", sigmoids.size()), [&] { return parse_sigmoid(line); });
  }
  return sigmoids;
}

std::optional<ScoreCalibration> calibration_of(const ModelFile& model, const TensorInfo& output) {
  const ProcessUnit* unit = find_unit(output.units, UnitKind::ScoreCalibration);
  if (unit == nullptr) return std::nullopt;
  const FileReference* file = find_file(output.files, FileRole::ScoreCalibration);
  if (file == nullptr) {
    fail(ErrorCode::Damaged,
         "the metadata asks for score calibration but names no file for it; write it anew "
         "with `textlite metadata`");
  }
  const Bytes text = packed_file(model, *file);
  return ScoreCalibration{unit->transform, unit->default_score,
                          in_context(file->name, [&] { return parse_sigmoids(text.text()); })};
}

std::optional<float> threshold_of(const TensorInfo& output) {
  const ProcessUnit* unit = find_unit(output.units, UnitKind::ScoreThreshold);
  return unit == nullptr ? std::nullopt : std::optional(unit->threshold);
}

}  // namespace textlite::metadata

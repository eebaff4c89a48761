#include "device/tflite/metadata.h"

#include <tflite_metadata_generated.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "device/base/error.h"
#include "device/tflite/metadata_fields.h"
#include "device/tflite/wire_source.h"

namespace textlite::metadata {
namespace {

using flatbuffers::voffset_t;

/// Copies verified tables into our types.
struct InfoReader {
  template <typename Item>
  using List = const flatbuffers::Vector<Item>*;
  using Stored = flatbuffers::Table;

  template <typename Table>
  void read_table(const Stored& stored, Table& table) {
    visit_fields(table, [&](auto&... fields) {
      [[maybe_unused]] voffset_t id = 0;
      (read_field(stored, flatbuffers::FieldIndexToOffset(id++), fields), ...);
    });
    // A later schema may have more kinds. Some writers give a content's kind with no properties.
    if constexpr (std::is_same_v<Table, Content>) {
      if (table.kind > ContentKind::Audio) table.kind = ContentKind::None;
    } else if constexpr (std::is_same_v<Table, ProcessUnit>) {
      if (table.kind > UnitKind::RegexTokenizer || !stored.CheckField(wire::Unit::VT_OPTIONS)) table = {};
    }
  }

  template <typename Field>
  void read_field(const Stored& stored, voffset_t slot, Field& field) {
    if constexpr (std::is_scalar_v<Field>) {
      field = stored.GetField<Field>(slot, {});
    } else if constexpr (std::is_same_v<Field, std::string>) {
      field = source.text(stored.GetPointer<const flatbuffers::String*>(slot));
    } else if constexpr (std::is_same_v<Field, Bytes>) {
      field = source.view(stored.GetPointer<List<uint8_t>>(slot));
      source.charge(field.size());
    } else if (const auto* table = stored.GetPointer<const Stored*>(slot)) {
      read_table(*table, field);
    }
  }

  template <typename Table>
  void read_field(const Stored& stored, voffset_t slot, std::optional<Table>& field) {
    if (stored.CheckField(slot)) read_field(stored, slot, field.emplace());
  }

  template <typename Item>
  void read_field(const Stored& stored, voffset_t slot, std::vector<Item>& items) {
    if constexpr (std::is_scalar_v<Item>) {
      items = source.values(stored.GetPointer<List<Item>>(slot));
    } else if constexpr (std::is_same_v<Item, std::string>) {
      items = source.each(stored.GetPointer<List<flatbuffers::Offset<flatbuffers::String>>>(slot),
                          [&](const flatbuffers::String& text) { return source.text(&text); });
    } else if (const auto* tables = stored.GetPointer<List<flatbuffers::Offset<Stored>>>(slot)) {
      for (const Stored* table : *tables) read_table(*table, items.emplace_back());
    }
  }

  WireSource& source;
};

std::vector<std::string_view> split_at(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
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

std::optional<ModelInfo> read(const ModelFile& model) try {
  const Bytes* entry = find_entry(model.metadata, kEntryName);
  if (entry == nullptr) return std::nullopt;
  // Verifying one table may walk a list of strings as long as the entry, so a large entry gets few tables.
  WireSource source(*entry, std::clamp<size_t>((1 << 30) / (entry->size() + 1), 64, 1 << 14));
  if (source.verified_root<wire::Model>(wire::ModelIdentifier()) == nullptr)
    fail(ErrorCode::Damaged, "its tables do not lie within it");
  ModelInfo info;
  InfoReader{source}.read_table(*flatbuffers::GetRoot<flatbuffers::Table>(source.bytes().data()), info);
  if (info.graphs.empty()) info.graphs.emplace_back();
  return info;
} catch (const Error& error) {
  fail(error.code(), "the MediaPipe metadata is damaged ({}); write it anew with `textlite metadata`",
       error.what());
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

std::vector<std::string> parse_labels(std::string_view text) {
  std::vector<std::string> labels;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    labels.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
  return labels;
}

std::vector<std::string> labels_of(const ModelFile& model, const TensorInfo& output) {
  const FileReference* file = find_file(output.files, FileRole::AxisLabels);
  return file == nullptr ? std::vector<std::string>() : parse_labels(packed_file(model, *file).text());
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

#pragma once

#include <type_traits>

#include "device/tflite/metadata.h"

namespace textlite::metadata {

// The values of the schema's two unions. Their fields lie in the owner, whose `kind` says which they are.
struct UnitOptions {
  ProcessUnit& unit;
};
struct ContentProperties {
  Content& content;
};

/// Calls `visit` with the table's fields in the order of their ids in tflite_metadata.fbs, or not at all for
/// a union of no known kind. The reader and the writer both follow it.
template <typename Table, typename Visit>
void visit_fields(Table& table, const Visit& visit) {
  using std::is_same_v;
  if constexpr (is_same_v<Table, ModelInfo>) {
    visit(table.name, table.description, table.version, table.graphs, table.author, table.license,
          table.files, table.min_parser_version);
  } else if constexpr (is_same_v<Table, GraphInfo>) {
    visit(table.name, table.description, table.inputs, table.outputs, table.files, table.input_units,
          table.output_units, table.input_groups, table.output_groups, table.custom);
  } else if constexpr (is_same_v<Table, TensorInfo>) {
    visit(table.name, table.description, table.dimension_names, table.content, table.units, table.stats,
          table.files);
  } else if constexpr (is_same_v<Table, FileReference>) {
    visit(table.name, table.description, table.role, table.locale, table.version);
  } else if constexpr (is_same_v<Table, Content>) {
    ContentProperties properties{table};
    visit(table.kind, properties, table.axes);
  } else if constexpr (is_same_v<Table, ContentProperties>) {
    Content& content = table.content;
    if (content.kind == ContentKind::Feature) visit();
    if (content.kind == ContentKind::Image) visit(content.color_space, content.default_size);
    if (content.kind == ContentKind::BoundingBox)
      visit(content.box_order, content.box_type, content.coordinate_type);
    if (content.kind == ContentKind::Audio) visit(content.sample_rate, content.channels);
  } else if constexpr (is_same_v<Table, ProcessUnit>) {
    UnitOptions options{table};
    visit(table.kind, options);
  } else if constexpr (is_same_v<Table, UnitOptions>) {
    ProcessUnit& unit = table.unit;
    if (unit.kind == UnitKind::Normalization) visit(unit.mean, unit.deviation);
    if (unit.kind == UnitKind::ScoreCalibration) visit(unit.transform, unit.default_score);
    if (unit.kind == UnitKind::ScoreThreshold) visit(unit.threshold);
    if (unit.kind == UnitKind::BertTokenizer) visit(unit.vocabularies);
    if (unit.kind == UnitKind::SentencePieceTokenizer) visit(unit.sentencepiece_models, unit.vocabularies);
    if (unit.kind == UnitKind::RegexTokenizer) visit(unit.delimiter_pattern, unit.vocabularies);
  } else {
    // Stats, a group, custom data, a size and a range of axes each have two members, in the file's order.
    auto& [first, second] = table;
    visit(first, second);
  }
}

}  // namespace textlite::metadata

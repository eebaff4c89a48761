#include "android/tools/inspection.h"

#include "android/runtime/annotator/annotator.h"
#include "android/runtime/annotator/chunker.h"
#include "android/runtime/annotator/classifier.h"
#include "android/runtime/language/identifier.h"
#include "android/runtime/rules/rules.h"
#include "device/base/error.h"
#include "device/base/mapped_file.h"
#include "tools/io/file_system.h"
#include "tools/io/json_writer.h"

namespace textlite::android {
namespace {

void add_count(std::vector<NamedCount>& counts, std::string_view name, size_t count) {
  if (count == 0) return;
  const auto found = std::ranges::find(counts, name, &NamedCount::name);
  (found == counts.end() ? counts.emplace_back(NamedCount{std::string(name)}) : *found).count += count;
}

AndroidMatrixFacts facts_of_matrix(std::string name, const ngrams::Matrix& matrix) {
  const bool is_packed = matrix.type == ngrams::MatrixType::Packed;
  return {std::move(name), matrix.rows, matrix.columns,
          is_packed ? fmt::format("uint{}", matrix.bits) : std::string(name_of(matrix.type)), matrix.bytes()};
}

AndroidInspection inspect_language_identifier(const Bytes& file) {
  const LangIdModel identifier(file);
  AndroidInspection inspection{.version = identifier.version()};
  inspection.labels.assign(identifier.languages().begin(), identifier.languages().end());
  const auto add_matrix = [&](std::string_view part, std::string name, const ngrams::Matrix& matrix) {
    inspection.matrices.push_back(facts_of_matrix(std::move(name), matrix));
    add_count(inspection.bytes_by_part, part, matrix.bytes());
  };
  auto feature = identifier.features().begin();
  for (const ngrams::EmbeddingTable& table : identifier.network().tables()) {
    std::string name = "embedding of " + (feature++)->name();
    for (int32_t count = 1; count < table.features; ++count) name += " and " + (feature++)->name();
    add_matrix("embeddings", name, table.matrix);
  }
  int number = 0;
  for (const ngrams::DenseLayer& layer : identifier.network().layers()) {
    const bool is_last = &layer == &identifier.network().softmax_layer();
    const std::string name = is_last ? "softmax" : fmt::format("hidden {}", ++number);
    add_matrix("layers", name + " weights", layer.weights);
    add_matrix("layers", name + " bias", layer.bias);
  }
  return inspection;
}

void add_network_matrices(std::string_view network, const Graph& graph,
                          std::vector<AndroidMatrixFacts>& matrices) {
  int layer = 0;
  for (const Operator& op : graph.operators) {
    if (op.code != OpCode::FullyConnected) continue;
    ++layer;
    for (const auto& [input, role] : {std::pair(1, "weights"), std::pair(2, "bias")}) {
      if (op.input(input) == kNoTensor) continue;
      const Tensor& tensor = graph.tensors[op.input(input)];
      if (!tensor.is_constant() || tensor.shape.rank() == 0) continue;
      matrices.push_back({fmt::format("{} {} {}", network, layer, role), tensor.shape[0],
                          static_cast<int32_t>(tensor.shape.count(1, tensor.shape.rank())),
                          std::string(name_of(tensor.type)), tensor.data.size()});
    }
  }
}

void add_annotator_networks(const Annotator& annotator, AndroidInspection& inspection) {
  const BucketTable* table = annotator.table();
  if (table == nullptr) return;
  inspection.matrices.push_back(facts_of_matrix("embedding", table->matrix()));
  inspection.buckets = table->buckets();
  inspection.pruned_buckets = table->mask() ? table->buckets() - table->mask()->kept_buckets() : 0;
  if (annotator.chunker() != nullptr) {
    add_network_matrices("selection", annotator.chunker()->network().plan().graph(), inspection.matrices);
  }
  add_network_matrices("classification", annotator.classifier()->network().plan().graph(),
                       inspection.matrices);
  inspection.labels.assign(annotator.classifier()->labels().begin(), annotator.classifier()->labels().end());
}

AndroidInspection inspect_annotator(const Bytes& file) {
  using Root = wire::AnnotatorRoot;
  const Root& root = verified_root<Root>(file.view(), kAnnotatorFile);
  AndroidInspection inspection{.is_annotator = true, .version = root.version()};
  inspection.locales = text_of(root.locales());
  for (const std::string_view name : Rules::unimplemented(root)) inspection.unimplemented.emplace_back(name);

  const Annotator annotator(file, inspection.unimplemented.empty() ? UseRules::Yes : UseRules::No);
  add_annotator_networks(annotator, inspection);
  if (const Rules* rules = annotator.rules()) {
    for (const PatternRule& rule : rules->patterns()) add_count(inspection.rules_by_label, rule.label(), 1);
    add_count(inspection.rules_by_label, "date", rules->dates().rule_count());
    add_count(inspection.rules_by_label, "percentage", rules->percentages().enabled() ? 1 : 0);
    inspection.date_locales.assign(rules->dates().locales().begin(), rules->dates().locales().end());
  }

  constexpr std::pair<flatbuffers::voffset_t, std::string_view> kParts[] = {
      {Root::VT_EMBEDDING_FILE, "embedding"},
      {Root::VT_PRUNING_MASK, "pruning mask"},
      {Root::VT_SELECTION_FILE, "selection network"},
      {Root::VT_CLASSIFICATION_FILE, "classification network"},
      {Root::VT_PATTERNS, "pattern rules"},
      {Root::VT_DATES, "date rules"},
      {Root::VT_KEPT_OLD_ACTIONS, "menu actions"},
      {Root::VT_KEPT_ACTIONS, "menu actions"},
      {Root::VT_KEPT_MESSAGES, "menu actions"}};
  for (const auto& [field, name] : kParts)
    add_count(inspection.bytes_by_part, name,
              StoredField(&root, *Root::MiniReflectTypeTable(), field).content_bytes());
  return inspection;
}

void write_named_counts(std::string_view key, const std::vector<NamedCount>& counts, io::JsonWriter& json) {
  json.key(key).begin_object();
  for (const NamedCount& count : counts) json.field(count.name, count.count);
  json.end_object();
}

}  // namespace

bool is_android_model(const std::string& path) {
  return io::is_file(path) && looks_like_android_model(map_file_unguarded(path).view());
}

AndroidInspection inspect_android_model(const Bytes& file, const std::string& path) {
  AndroidInspection inspection = in_context(path, [&] {
    return kAnnotatorFile.marks(file.view()) ? inspect_annotator(file.aligned(kWireAlignment))
                                             : inspect_language_identifier(file);
  });
  inspection.bytes = file.size();
  size_t rest = file.size();
  for (NamedCount& part : inspection.bytes_by_part) {
    part.count = std::min(part.count, rest);  // data that parts share counts once
    rest -= part.count;
  }
  add_count(inspection.bytes_by_part, "options and structure", rest);
  return inspection;
}

std::string to_json(const AndroidInspection& inspection) {
  io::JsonWriter json;
  json.begin_object()
      .field("format", inspection.is_annotator ? "android-annotator" : "android-langid")
      .field("task", inspection.is_annotator ? "annotation" : "language-identification")
      .field("version", inspection.version)
      .field("bytes", inspection.bytes);
  json.key(inspection.is_annotator ? "collections" : "languages").array(inspection.labels);
  json.key("matrices").begin_array();
  for (const AndroidMatrixFacts& matrix : inspection.matrices) {
    json.begin_object()
        .field("name", matrix.name)
        .field("rows", matrix.rows)
        .field("columns", matrix.columns);
    json.field("type", matrix.type).field("bytes", matrix.bytes).end_object();
  }
  json.end_array();
  if (inspection.is_annotator) {
    json.field("locales", inspection.locales).field("buckets", inspection.buckets);
    json.field("pruned_buckets", inspection.pruned_buckets);
    write_named_counts("rules", inspection.rules_by_label, json);
    json.key("date_locales")
        .array(inspection.date_locales)
        .key("unimplemented")
        .array(inspection.unimplemented);
  }
  write_named_counts("bytes_by_part", inspection.bytes_by_part, json);
  return json.end_object().text();
}

}  // namespace textlite::android

#include "tools/inspect/inspection.h"

#include <algorithm>
#include <set>

#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "tools/io/json_writer.h"
#include "tools/mediapipe/app_verdicts.h"
#include "tools/write/releases.h"

namespace textlite::inspect {
namespace {

constexpr const char* kScalesPart = "quantization scales";

/// Null for an operand that is not a table or weights.
const char* use_of_operand(const Operator& op, size_t operand) {
  const bool is_table = (operand == 0 && (op.code == OpCode::Gather || op.code == OpCode::GatherNd)) ||
                        (operand == 1 && op.code == OpCode::EmbeddingLookup) ||
                        op.custom_name == "KmeansEmbeddingLookup";
  if (is_table) return "embedding tables";
  if (op.code == OpCode::BatchMatmul || (operand == 1 && op.code == OpCode::FullyConnected))
    return "linear weights";
  if (operand == 1 && (op.code == OpCode::Conv2d || op.code == OpCode::DepthwiseConv2d))
    return "convolution weights";
  return nullptr;
}

/// For each tensor, what its first user does with it, looking through DEQUANTIZE.
std::vector<const char*> uses_of_tensors(const Graph& graph) {
  std::vector<const char*> uses(graph.tensors.size());
  for (auto op = graph.operators.rbegin(); op != graph.operators.rend(); ++op) {
    const bool passes_on = op->code == OpCode::Dequantize && !op->outputs.empty();
    for (size_t operand = 0; operand < op->inputs.size(); ++operand) {
      const char* use = passes_on ? uses[op->outputs[0]] : use_of_operand(*op, operand);
      if (use != nullptr && op->inputs[operand] != kNoTensor) uses[op->inputs[operand]] = use;
    }
  }
  for (const Tensor& tensor : graph.tensors) {
    if (tensor.quantization.block_size > 0) uses[tensor.quantization.block_scales] = kScalesPart;
  }
  return uses;
}

void count_bytes(const ModelFile& model, Inspection& inspection) {
  std::map<std::string, uint64_t> parts;
  std::set<const uint8_t*> counted;
  for (const Graph& graph : model.graphs) {
    const std::vector<const char*> uses = uses_of_tensors(graph);
    for (size_t id = 0; id < uses.size(); ++id) {
      const Tensor& tensor = graph.tensors[id];
      const char* use = uses[id];
      parts[kScalesPart] += tensor.quantization.scales.size() * sizeof(float);
      if (!tensor.is_constant() || !counted.insert(tensor.data.data()).second) continue;
      if (use == kScalesPart) {
        parts[use] += tensor.data.size();
        continue;
      }
      parts[use == nullptr ? "other constants" : fmt::format("{} ({})", use, name_of(tensor.type))] +=
          tensor.data.size();
      const bool is_real = tensor.type == DType::Float32 || tensor.type == DType::Float16;
      if (use != nullptr || is_real || tensor.quantization.present())
        inspection.parameters += tensor.shape.count();
    }
  }
  for (const auto& [name, bytes] : model.metadata)
    parts[name == kManifestEntry ? "textlite's tokenizer and labels" : "metadata"] += bytes.size();
  for (const auto& [name, bytes] : model.packed_files) parts["packed file " + name] += bytes.size();
  uint64_t rest = inspection.bytes;
  for (const auto& [name, bytes] : parts) rest -= std::min(rest, bytes);
  parts["graph structure"] = rest;
  std::erase_if(parts, [](const auto& part) { return part.second == 0; });
  inspection.bytes_by_part.assign(parts.begin(), parts.end());
  std::ranges::stable_sort(inspection.bytes_by_part, std::greater(),
                           [](const auto& part) { return part.second; });
}

void write_ports(const std::vector<Port>& ports, io::JsonWriter& json) {
  json.begin_array();
  for (const Port& port : ports) {
    const Tensor& tensor = port.tensor;
    json.begin_object().field("name", port.name).field("type", name_of(tensor.type));
    json.key("shape").array(tensor.shape);
    json.key("shape_signature").array(tensor.signature.value_or(tensor.shape));
    if (tensor.quantization.present()) {
      json.field("scale", tensor.quantization.scale()).field("zero_point", tensor.quantization.zero_point());
    }
    json.end_object();
  }
  json.end_array();
}

void write_counts(const auto& counts, io::JsonWriter& json) {
  json.begin_object();
  for (const auto& [name, count] : counts) json.field(name, count);
  json.end_object();
}

void write_verdicts(const std::vector<RuntimeVerdict>& runtimes, io::JsonWriter& json) {
  json.key("runs_on").begin_object();
  for (const RuntimeVerdict& runtime : runtimes) json.field(runtime.key, runtime.verdict.runs);
  json.end_object().key("verdicts").begin_object();
  for (const auto& [key, title, verdict] : runtimes) {
    json.key(key).begin_object().field("reason", verdict.reason);
    for (const auto& [name, text] : {std::pair{"cure", verdict.cure}, {"difference", verdict.difference}}) {
      text.empty() ? json.key(name).null() : json.field(name, text);
    }
    json.key("notes").array(verdict.notes).end_object();
  }
  json.end_object();
}

}  // namespace

Inspection inspect_model(const Bytes& file, const std::string& path) {
  Inspection inspection{file.size(),
                        in_context(path, [&] { return verdicts::InspectedModel::read(file, path); })};
  const verdicts::InspectedModel& model = inspection.model;
  const verdicts::Verdict native = on_textlite(model);
  inspection.runtimes = {{"litert", "LiteRT", on_litert(model)},
                         {"xnnpack", "XNNPACK", on_xnnpack(model)},
                         {"mediapipe", "MediaPipe", mediapipe::on_mediapipe(model)},
                         {"task_library", "Task Library", mediapipe::on_task_library(model)},
                         {"textlite", "textlite", native},
                         {"web", "Web", on_web(model, file.size(), native)}};
  count_bytes(model.file, inspection);
  for (const Signature& signature : model.file.signatures) inspection.signatures.push_back(signature.key);
  for (const Graph& graph : model.file.graphs) {
    for (const Operator& op : graph.operators) ++inspection.operators[operator_name(op)];
  }
  return inspection;
}

std::string to_json(const Inspection& inspection) {
  const Description& description = inspection.model.description;
  const Manifest& manifest = description.manifest;
  io::JsonWriter json;
  json.begin_object().field("task", name_of(manifest.task));
  if (!manifest.source.empty()) json.field("source", manifest.source);
  if (!manifest.architecture.empty()) json.field("architecture", manifest.architecture);
  write_ports(description.inputs, json.key("inputs"));
  write_ports(description.outputs, json.key("outputs"));
  json.key("labels").array(description.labels()).key("signatures").array(inspection.signatures);
  write_counts(inspection.operators, json.key("operators"));
  json.field("parameters", inspection.parameters).field("bytes", inspection.bytes);
  write_counts(inspection.bytes_by_part, json.key("bytes_by_part"));
  write_verdicts(inspection.runtimes, json);
  json.field("oldest_litert", oldest_runtime(inspection.model.file).release.to_string());
  write_counts(verdicts::undelegated_operators(inspection.model.graph()), json.key("undelegated"));
  return json.end_object().text();
}

}  // namespace textlite::inspect

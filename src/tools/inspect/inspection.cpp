#include "tools/inspect/inspection.h"

#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "tools/io/json_writer.h"
#include "tools/mediapipe/app_verdicts.h"
#include "tools/write/releases.h"

namespace textlite::inspect {
namespace {

std::vector<RuntimeVerdict> judge_runtimes(const verdicts::InspectedModel& model) {
  return {{"litert", "LiteRT", on_litert(model)},
          {"xnnpack", "XNNPACK", on_xnnpack(model)},
          {"mediapipe", "MediaPipe", mediapipe::on_mediapipe(model)},
          {"task_library", "Task Library", mediapipe::on_task_library(model)},
          {"textlite", "textlite", on_textlite(model)}};
}

void write_ports(const std::vector<Port>& ports, io::JsonWriter& json) {
  json.begin_array();
  for (const Port& port : ports) {
    const Tensor& tensor = port.tensor;
    json.begin_object().field("name", port.name).field("type", name_of(tensor.type));
    json.key("shape")
        .array(tensor.shape)
        .key("shape_signature")
        .array(tensor.signature.value_or(tensor.shape));
    if (tensor.quantization.present()) {
      json.field("scale", tensor.quantization.scale()).field("zero_point", tensor.quantization.zero_point());
    }
    json.end_object();
  }
  json.end_array();
}

void write_counts(const std::map<std::string, int>& counts, io::JsonWriter& json) {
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
  const auto model = in_context(path, [&] { return verdicts::InspectedModel::read(file, path); });
  Inspection inspection{.bytes = file.size(),
                        .description = model.description,
                        .shares = byte_shares(model.file, file.size()),
                        .oldest_litert = oldest_runtime(model.file).release.to_string(),
                        .undelegated = verdicts::undelegated_operators(model.graph()),
                        .runtimes = judge_runtimes(model)};
  for (const Signature& signature : model.file.signatures) inspection.signatures.push_back(signature.key);
  for (const Graph& graph : model.file.graphs) {
    for (const Operator& op : graph.operators) ++inspection.operators[operator_name(op)];
  }
  return inspection;
}

std::string to_json(const Inspection& inspection) {
  const Description& description = inspection.description;
  const Manifest& manifest = description.manifest;
  io::JsonWriter json;
  json.begin_object().field("task", name_of(manifest.task));
  if (!manifest.source.empty()) json.field("source", manifest.source);
  if (!manifest.architecture.empty()) json.field("architecture", manifest.architecture);
  write_ports(description.inputs, json.key("inputs"));
  write_ports(description.outputs, json.key("outputs"));
  json.key("labels").array(description.labels()).key("signatures").array(inspection.signatures);
  write_counts(inspection.operators, json.key("operators"));
  json.field("parameters", inspection.shares.parameters).field("bytes", inspection.bytes);
  json.key("bytes_by_part").begin_object();
  for (const ByteShares::Part& part : inspection.shares.parts) json.field(part.name, part.bytes);
  json.end_object();
  write_verdicts(inspection.runtimes, json);
  write_counts(inspection.undelegated,
               json.field("oldest_litert", inspection.oldest_litert).key("undelegated"));
  return json.end_object().text();
}

}  // namespace textlite::inspect

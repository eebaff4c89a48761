#include "tools/inspect/inspection.h"

#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "tools/io/json_writer.h"
#include "tools/mediapipe/app_checks.h"
#include "tools/write/releases.h"

namespace textlite::inspect {
namespace {

std::vector<RuntimeVerdict> judge_runtimes(const verdicts::Subject& subject) {
  verdicts::Verdict tasks = mediapipe::on_mediapipe(subject);
  verdicts::Verdict task_library = mediapipe::on_task_library(subject);
  verdicts::Verdict own = on_textlite(subject);
  // The two libraries tokenize alike, so it is said once.
  if (own.runs && (tasks.runs || task_library.runs)) {
    for (std::string& note : mediapipe::tokenizer_notes(subject)) {
      (tasks.runs ? tasks : task_library).notes.push_back(std::move(note));
    }
  }
  return {{"litert", "LiteRT", on_litert(subject)},
          {"xnnpack", "XNNPACK", on_xnnpack(subject)},
          {"mediapipe", "MediaPipe", tasks},
          {"task_library", "Task Library", task_library},
          {"textlite", "textlite", own}};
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
    json.key(key).begin_object().field("reason", verdict.reason).key("cure");
    (verdict.cure.empty() ? json.null() : json.value(verdict.cure))
        .key("notes")
        .array(verdict.notes)
        .end_object();
  }
  json.end_object();
}

}  // namespace

Inspection inspect_model(const Bytes& file, const std::string& path) {
  const auto subject = in_context(path, [&] { return verdicts::Subject::read(file, path); });
  Inspection inspection{.bytes = file.size(),
                        .description = subject.description,
                        .shares = byte_shares(subject.model, file.size()),
                        .oldest_litert = oldest_runtime(subject.model).release.to_string(),
                        .undelegated = verdicts::undelegated_operators(subject.graph()),
                        .runtimes = judge_runtimes(subject)};
  for (const Signature& signature : subject.model.signatures) inspection.signatures.push_back(signature.key);
  for (const Graph& graph : subject.model.graphs) {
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

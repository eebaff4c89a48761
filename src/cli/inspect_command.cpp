#include <fmt/ranges.h>

#include "cli/android_inspection_table.h"
#include "cli/command_line.h"
#include "cli/output.h"
#include "device/base/error.h"
#include "device/tflite/reader.h"
#include "tools/inspect/inspection.h"

namespace textlite::cli {
namespace {

constexpr size_t kShownLabels = 8;

std::string first_few(const std::vector<std::string>& names) {
  if (names.size() <= kShownLabels) return fmt::format("{}", fmt::join(names, ", "));
  return fmt::format("{}, … ({} in all)", fmt::join(names.data(), &names[kShownLabels], ", "), names.size());
}

void add_port_rows(const char* title, const std::vector<Port>& ports, Table& table) {
  for (const Port& port : ports) {
    const Tensor& tensor = port.tensor;
    std::string text = fmt::format("{}: {} {}", port.name, name_of(tensor.type), tensor.shape.to_string());
    if (tensor.signature) text += ", resizable as " + tensor.signature->to_string();
    if (tensor.quantization.present()) {
      text += fmt::format(", scale {}, zero point {}", tensor.quantization.scale(),
                          tensor.quantization.zero_point());
    }
    table.add({&port == ports.data() ? title : "", text});
  }
}

void print_model_summary(const inspect::Inspection& inspection) {
  const Description& description = inspection.model.description;
  const Manifest& manifest = description.manifest;
  Table table;
  table.add({"Task", std::string(name_of(manifest.task))});
  if (!manifest.source.empty()) table.add({"Source", manifest.source});
  if (!manifest.architecture.empty()) table.add({"Architecture", manifest.architecture});
  table.add(
      {"Size", fmt::format("{}, {} parameters", readable_size(inspection.bytes), inspection.parameters)});
  add_port_rows("Inputs", description.inputs, table);
  add_port_rows("Outputs", description.outputs, table);
  if (!description.labels().empty()) table.add({"Labels", first_few(description.labels())});
  if (!inspection.signatures.empty()) table.add({"Signatures", first_few(inspection.signatures)});
  std::string operators;
  for (const auto& [name, count] : inspection.operators) {
    operators += fmt::format("{}{} {}", operators.empty() ? "" : ", ", count, name);
  }
  table.add({"Operators", operators});
  table.print();
}

void print_runtime_verdicts(const inspect::Inspection& inspection) {
  Table table;
  for (const auto& [key, title, verdict] : inspection.runtimes) {
    table.add({std::string(title),
               !verdict.runs                ? "no"
               : verdict.difference.empty() ? "yes"
                                            : "differs",
               verdict.reason});
    if (!verdict.difference.empty()) table.add({"", "", "because " + verdict.difference});
    for (const std::string& note : verdict.notes) table.add({"", "", "note: " + note});
    if (!verdict.cure.empty()) table.add({"", "", "cure: " + verdict.cure});
  }
  print_line("\nRuns on");
  table.print("  ");
}

void print_byte_shares(const inspect::Inspection& inspection) {
  Table table;
  for (const auto& [name, bytes] : inspection.bytes_by_part) {
    table.add({name, readable_size(bytes), fmt::format("{:.1f}%", 100.0 * bytes / inspection.bytes)});
  }
  print_line("\nWhere the bytes go");
  table.print("  ");
}

class InspectCommand final : public Command {
  void declare(Flags& flags) override {
    flags.add("MODEL", path_, "A .tflite file, or one of Android's text models").required();
    flags.add_json(json_);
    flags.accept_threads();
  }

  void run(Reporter& /*reporter*/) override {
    const Bytes file = map_model_file(path_);
    if (android::looks_like_android_model(file.view())) {
      const android::AndroidInspection inspection = android::inspect_android_model(file, path_);
      return json_ ? print_line(to_json(inspection)) : print_android_inspection(inspection);
    }
    const inspect::Inspection inspection = inspect::inspect_model(file, path_);
    if (json_) return print_line(to_json(inspection));
    print_model_summary(inspection);
    print_runtime_verdicts(inspection);
    print_byte_shares(inspection);
  }

  std::string path_;
  bool json_ = false;
};

const Registration<InspectCommand> kInspect({"inspect",
                                             "Show what a model is, where it runs, and where its bytes go",
                                             "textlite inspect sst2.tflite\n"
                                             "textlite inspect sst2.tflite --json"});

}  // namespace
}  // namespace textlite::cli

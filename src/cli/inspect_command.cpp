
#include <utility>

#include "android/tools/inspection.h"
#include "cli/command_line.h"
#include "cli/output.h"
#include "device/base/error.h"
#include "device/tflite/reader.h"
#include "tools/inspect/inspection.h"
#include "tools/io/text.h"

namespace textlite::cli {
namespace {

constexpr size_t kShownLabels = 8;

std::string first_few(const std::vector<std::string>& names) {
  const std::string shown = io::join(io::at_most(kShownLabels, names), ", ");
  return names.size() <= kShownLabels ? shown : fmt::format("{}, … ({} in all)", shown, names.size());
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
  if (!manifest.prompts.empty())
    table.add({"Prompts", first_few(io::transformed(manifest.prompts, &Prompt::name))});
  if (!inspection.signatures.empty()) table.add({"Signatures", first_few(inspection.signatures)});
  const auto counted = [](const auto& entry) { return fmt::format("{1} {0}", entry.first, entry.second); };
  table.add({"Operators", io::join(inspection.operators, ", ", counted)});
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

void print_byte_shares(const auto& inspection) {
  Table table;
  for (const auto& [name, bytes] : inspection.bytes_by_part) {
    table.add({name, readable_size(bytes), fmt::format("{:.1f}%", 100.0 * bytes / inspection.bytes)});
  }
  print_line("\nWhere the bytes go");
  table.print("  ");
}

/// As many rows as the list needs.
void add_wrapped_list(std::string title, const std::vector<std::string>& items, Table& table) {
  constexpr size_t kLineBytes = 84;
  std::string line;
  for (const std::string& item : items) {
    line += (line.empty() ? "" : " ") + item + (&item == &items.back() ? "" : ",");
    if (line.size() < kLineBytes && &item != &items.back()) continue;
    table.add({std::exchange(title, ""), std::exchange(line, "")});
  }
}

void print_android_inspection(const android::AndroidInspection& inspection) {
  Table table;
  table.add({"Model",
             fmt::format("Android {}, version {}",
                         inspection.is_annotator ? "annotator" : "language identifier", inspection.version)});
  table.add({"Size", readable_size(inspection.bytes)});
  if (!inspection.locales.empty()) table.add({"Locales", inspection.locales});
  add_wrapped_list(
      inspection.is_annotator ? "Collections" : fmt::format("{} languages", inspection.labels.size()),
      inspection.labels, table);
  if (inspection.buckets > 0)
    table.add({"Buckets", fmt::format("{}, {} pruned", inspection.buckets, inspection.pruned_buckets)});
  std::vector<std::string> rules;
  for (const auto& [label, count] : inspection.rules_by_label)
    rules.push_back(fmt::format("{} {}", count, label));
  add_wrapped_list("Rules", rules, table);
  add_wrapped_list("Dates for", inspection.date_locales, table);
  add_wrapped_list("Not implemented", inspection.unimplemented, table);
  table.print();

  Table matrices;
  for (const android::AndroidMatrixFacts& matrix : inspection.matrices) {
    matrices.add({matrix.name, fmt::format("{} x {}", matrix.rows, matrix.columns), matrix.type,
                  readable_size(matrix.bytes)});
  }
  if (!inspection.matrices.empty()) print_line("\nMatrices");
  matrices.print("  ");

  print_byte_shares(inspection);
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
};

const Registration<InspectCommand> kInspect({"inspect",
                                             "Show what a model is, where it runs, and where its bytes go",
                                             "textlite inspect sst2.tflite\n"
                                             "textlite inspect sst2.tflite --json"});

}  // namespace
}  // namespace textlite::cli

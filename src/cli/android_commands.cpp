#include "cli/android_commands.h"

#include <fmt/core.h>

#include <utility>

#include "cli/output.h"
#include "cli/quantize_flags.h"
#include "jobs/android_inspection.h"

namespace textlite::cli {
namespace {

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

void print_android_summary(const jobs::AndroidInspection& inspection) {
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
}

}  // namespace

void print_android_inspection(const std::string& path, bool json) {
  const jobs::AndroidInspection inspection = jobs::inspect_android_model(path);
  if (json) return print_line(jobs::android_inspection_json(inspection));
  print_android_summary(inspection);

  Table matrices;
  for (const jobs::AndroidMatrixFacts& matrix : inspection.matrices) {
    matrices.add({matrix.name, fmt::format("{} x {}", matrix.rows, matrix.columns), matrix.type,
                  readable_size(matrix.bytes)});
  }
  if (!inspection.matrices.empty()) print_line("\nMatrices");
  matrices.print("  ");

  Table parts;
  for (const auto& [name, bytes] : inspection.bytes_by_part) {
    parts.add({name, readable_size(bytes), fmt::format("{:.1f}%", 100.0 * bytes / inspection.bytes)});
  }
  print_line("\nWhere the bytes go");
  parts.print("  ");
}

void add_android_quantize_flags(Flags& flags, jobs::AndroidQuantizationOptions& options) {
  constexpr const char* kGroup = "Android's annotator";
  flags.add("--bits", options.bits, "Bits for each value of the embedding table, from 1 to 8").group(kGroup);
  flags
      .add("--prune", options.prune,
           "The share of its rows to drop; --calibration-dataset helps to choose them")
      .value_name("FRACTION")
      .group(kGroup);
}

void print_android_quantization(const std::string& output, const jobs::AndroidQuantization& result,
                                bool json) {
  if (json) {
    JsonWriter line;
    line.begin_object()
        .field("output", output)
        .field("bytes", result.bytes)
        .field("input_bytes", result.input_bytes);
    add_findings(line, result.findings);
    return print_line(line.end_object().text());
  }
  Table table;
  table.add({"wrote", output});
  table.add(
      {"size", fmt::format("{}, from {}", readable_size(result.bytes), readable_size(result.input_bytes))});
  add_findings(table, result.findings);
  table.print();
}

}  // namespace textlite::cli

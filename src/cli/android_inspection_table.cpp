#include "cli/android_inspection_table.h"

#include <fmt/core.h>

#include <utility>

#include "cli/output.h"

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

void print_android_summary(const android::AndroidInspection& inspection) {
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

void print_android_inspection(const android::AndroidInspection& inspection) {
  print_android_summary(inspection);

  Table matrices;
  for (const android::AndroidMatrixFacts& matrix : inspection.matrices) {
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

}  // namespace textlite::cli

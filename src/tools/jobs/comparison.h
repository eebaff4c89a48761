#pragma once

#include "tools/quantize/accuracy_loss.h"

namespace textlite::jobs {

struct ComparisonOptions {
  /// The first is the reference.
  std::vector<std::string> models;
  std::string data;
  io::ReadOptions columns;
  /// Where to write a page with plots; may be empty.
  std::string html;
  int threads = 0;
};

struct ChangedRow {
  std::string place;
  std::string text;
  /// The row's label, if it has one, and the two models' answers.
  std::string label;
  std::string before;
  std::string after;
};

struct ComparedModel {
  std::string path;
  uint64_t bytes = 0;
  double median_milliseconds = 0;
  quantize::AccuracyLoss loss;
  /// The most changed first.
  std::vector<ChangedRow> changed_rows;
  /// In the order that they run. None for the reference.
  std::vector<quantize::LayerError> layers;

  /// Those that lose most, worst first.
  std::vector<quantize::LayerError> worst_layers(size_t count) const;
};

std::vector<ComparedModel> compare_models(const ComparisonOptions& options, Reporter& reporter);

/// The line that `compare --json` prints.
std::string to_json(const ComparedModel& model);

/// One HTML page that needs no other file and runs no script.
std::string comparison_page(std::span<const ComparedModel> models, std::string_view data);

}  // namespace textlite::jobs

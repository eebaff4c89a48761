#pragma once

#include "tools/export/convert.h"
#include "tools/export/export_check.h"
#include "tools/inspect/runs_on.h"
#include "tools/quantize/quantization.h"

namespace textlite::jobs {

struct ExportOptions {
  CheckpointSource model;
  /// A name that ends in ".tflite" gets one file, and any other a folder.
  std::string output;
  /// The job fills in its layout, its source and `fix_length`.
  exporter::ExportRequest request;
  /// A file that gives the request's labels.
  std::string labels_file;
  quantize::QuantizationOptions quantization;
  /// The largest difference that the check accepts. Absent, float32 gets 1e-4 of the outputs' size, and a
  /// quantized model is judged by its agreement with float alone.
  std::optional<double> tolerance;
};

struct ExportResult {
  std::string path;
  uint64_t bytes = 0;
  Task task = Task::Unknown;
  std::string architecture;
  /// The first input's shape, with -1 for a free length.
  Shape input_shape;
  /// The most tokens in a text; 0 for pictures.
  int32_t max_length = 0;
  exporter::OutputDifference difference;
  std::vector<quantize::Finding> findings;
  inspect::RunsOn runs_on;
};

/// Converts, quantizes, writes, reads back and checks. If anything fails, no output is left.
ExportResult export_model(const ExportOptions& options, Reporter& reporter);

/// Absent for "auto". Optimum's and transformers' names for the tasks work too.
std::optional<Task> parse_export_task(const std::string& name);

/// By sentence-transformers' names.
Pooling parse_pooling(const std::string& name);

/// The line that `export --json` prints.
std::string to_json(const ExportResult& result);

}  // namespace textlite::jobs

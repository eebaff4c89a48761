#pragma once

#include <string>

#include "device/base/reporter.h"
#include "device/graph/model_file.h"
#include "tools/quantize/quantization.h"

namespace textlite::inspect {

/// Where a file that a command has written runs.
struct RunsOn {
  bool litert = false;
  bool mediapipe = false;
  /// In TensorFlow Lite's numbering.
  std::string oldest_litert;
  /// The same in one line, with the reason for each no.
  std::string summary;
  /// A JSON object, where `--target mediapipe` asked.
  std::string mediapipe_agreement;

  /// Adds its fields to the open object.
  void add_to(io::JsonWriter& json) const;
};

/// Where MediaPipe is the target, the rows on which its answers are compared with the model's.
struct AgreementRows {
  /// Empty for built-in sentences.
  std::string path;
  io::ReadOptions columns;
  int threads = 0;
};

AgreementRows rows_of(const quantize::QuantizationOptions& options);

/// `path` is what messages call the file. Warns where MediaPipe runs it with other answers.
RunsOn where_it_runs(const ModelFile& file, const std::string& path, bool targets_mediapipe,
                     const AgreementRows& rows, Reporter& reporter);

}  // namespace textlite::inspect

#pragma once

#include "tools/inspect/runs_on.h"
#include "tools/quantize/quantization.h"

namespace textlite::jobs {

struct QuantizeFileOptions {
  std::string input;
  /// May be the input.
  std::string output;
  quantize::QuantizationOptions quantization;

  // For Android's models.
  /// Mode::None is float32 for them, so this says whether a mode was asked for at all.
  bool has_mode = false;
  std::optional<int32_t> bits;
  std::optional<double> prune;
};

struct QuantizedFile {
  std::string output;
  /// Absent where an annotator was given only bits, or rows to prune.
  std::optional<quantize::Mode> mode;
  uint64_t input_bytes = 0;
  uint64_t bytes = 0;
  std::vector<quantize::Finding> findings;
  /// Absent for Android's models.
  std::optional<inspect::RunsOn> runs_on;
};

/// Quantizes any float .tflite, or one of Android's models. The output appears only if it passes its checks.
QuantizedFile quantize_file(const QuantizeFileOptions& options, Reporter& reporter);

/// The line that `quantize --json` prints.
std::string to_json(const QuantizedFile& result);

}  // namespace textlite::jobs

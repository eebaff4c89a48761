#pragma once

#include <string>
#include <vector>

#include "tools/quantize/input_set.h"
#include "tools/quantize/quantization.h"

namespace textlite::quantize {

/// The user's rows, divided into those that shape the model and those that measure it. No row does both.
struct RowSplit {
  /// For each graph, or empty where the mode is not calibrated.
  std::vector<InputSet> calibration;
  /// The texts to trim the vocabulary to, less those of `held_out`.
  std::vector<std::string> corpus;
  std::vector<std::string> held_out_corpus;
  /// From `--data`, or else the calibration set, or else the corpus. Empty if there are too few rows.
  InputSet held_out;
};

/// Reads each file once. Where too few rows are new to the model, a fifth are withheld from shaping it.
RowSplit split_rows(const ModelFile& model, const QuantizationOptions& options, Reporter& reporter);

}  // namespace textlite::quantize

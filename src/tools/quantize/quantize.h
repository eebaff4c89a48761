#pragma once

#include <map>
#include <string>
#include <vector>

#include "device/graph/model_file.h"
#include "tools/quantize/calibration.h"
#include "tools/quantize/mode.h"

namespace textlite::quantize {

struct Options {
  /// Neither None nor Auto, which is a search: see mixed_precision.h.
  Mode mode = Mode::Int8Dynamic;
  /// With the static modes: sensitive operators, and those with no integer kernel, stay in float.
  bool fallback_to_float = false;
  /// With the static modes: what the model's float inputs and outputs become.
  DType inputs_type = DType::Float32;
  DType outputs_type = DType::Float32;
  /// An entry for each graph, or none. The static modes need it, unless the file records its ranges.
  /// It makes int4 more accurate.
  std::vector<Calibration> calibration;
};

struct Result {
  ModelFile model;
  /// How many of each operator a static mode left computing in float.
  std::map<std::string, int> float_operators;
  /// How many an int8 file runs in int16.
  int int16_operators = 0;
};

/// Throws if the model is quantized already, or an operator's operands are missing.
void require_float_model(const ModelFile& model);

/// Everything but tensors and operators is carried over. The pages of mapped weights are released once read.
Result quantize_model(const ModelFile& model, const Options& options, ThreadPool& threads,
                      Reporter& reporter);

}  // namespace textlite::quantize

#pragma once

#include <string>
#include <vector>

#include "base/reporter.h"
#include "base/thread_pool.h"
#include "graph/model_file.h"
#include "quantize/mode.h"

namespace textlite::quantize {

/// One input of a model: a value for each of the first graph's inputs, in their order.
using Sample = std::vector<Tensor>;

struct Options {
  /// Any but Auto, which is a search over several results of `quantize_model`.
  Mode mode = Mode::Int8Dynamic;
  /// With the static modes: sensitive operators, and those with no integer kernel, stay in float.
  bool fallback_to_float = false;
  /// With the static modes: what the model's float inputs and outputs become.
  DType inputs_type = DType::Float32;
  DType outputs_type = DType::Float32;
  /// The static modes need these, unless the file records its ranges. They make int4 more accurate.
  std::vector<Sample> calibration;
};

struct Result {
  ModelFile model;
  /// What a static mode left in float, as "SOFTMAX x 6".
  std::vector<std::string> float_operators;
};

/// Everything but tensors and operators is carried over. The pages of mapped weights are released once read.
Result quantize_model(const ModelFile& model, const Options& options, ThreadPool& threads,
                      Reporter& reporter);

}  // namespace textlite::quantize

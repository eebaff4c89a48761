#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jobs/quantization.h"

namespace textlite::jobs {

struct AndroidQuantizationOptions {
  /// Mode::None is float32 here, so this says whether a mode was asked for at all.
  bool has_mode = false;
  std::optional<int32_t> bits;
  std::optional<double> prune;
};

struct AndroidQuantization {
  size_t input_bytes = 0;
  size_t bytes = 0;
  std::vector<Finding> findings;
};

/// Rewrites a language identifier or an annotator in its own format, loads the result, and measures its
/// agreement with the original on `common.data`. Nothing is written if that falls by more than `max_drop`.
AndroidQuantization quantize_android_model(const std::string& input, const std::string& output,
                                           const QuantizationOptions& common,
                                           const AndroidQuantizationOptions& options, Reporter& reporter);

}  // namespace textlite::jobs

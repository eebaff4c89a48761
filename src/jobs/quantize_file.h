#pragma once

#include "jobs/quantization.h"

namespace textlite::jobs {

struct QuantizedFile {
  uint64_t input_bytes = 0;
  uint64_t bytes = 0;
  std::vector<Finding> findings;
};

/// Quantizes any float .tflite. The output appears only if it passes its checks.
QuantizedFile quantize_file(const std::string& input, const std::string& output,
                            const QuantizationOptions& options, Reporter& reporter);

}  // namespace textlite::jobs

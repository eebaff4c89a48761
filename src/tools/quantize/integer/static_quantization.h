#pragma once

#include <span>

#include "tools/quantize/calibration.h"
#include "tools/quantize/quantization.h"

namespace textlite::quantize {

/// For int8 and int8x16, where activations are integers too. `calibration` has an entry for each graph; a
/// file that records its ranges needs none. Adds a finding for the operators that are wider than the mode.
ModelFile quantize_statically(ModelFile model, const QuantizationOptions& options,
                              std::span<const CalibrationSet> calibration, std::vector<Finding>& findings,
                              Reporter& reporter);

}  // namespace textlite::quantize

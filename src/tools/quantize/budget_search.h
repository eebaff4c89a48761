#pragma once

#include "tools/quantize/quantization.h"

namespace textlite::quantize {

/// Mode::Auto: the smallest mixture of int4, dynamic int8 and float that loses at most `max_drop` points
/// against `original`. `start` is that model, perhaps with a trimmed vocabulary. It searches on one half of
/// the data, and checks on the other. Throws ErrorCode::CheckFailed, with the nearest result, if no mixture
/// will do.
Quantized search_within_budget(const ModelFile& original, const ModelFile& start,
                               const QuantizationOptions& options, Reporter& reporter);

}  // namespace textlite::quantize

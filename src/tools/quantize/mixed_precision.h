#pragma once

#include "tools/quantize/input_set.h"

namespace textlite::quantize {

/// Mode::Auto: the smallest mixture of int4, dynamic int8 and float that loses at most `max_drop` points
/// against `original`. `start` is that model, perhaps with a trimmed vocabulary. It searches on a part of the
/// held-out rows, and checks on others. Throws ErrorCode::CheckFailed, with the nearest result, if no mixture
/// will do.
ModelFile search_within_budget(const ModelFile& original, const ModelFile& start,
                               const QuantizationOptions& options, const RowSplit& rows,
                               std::vector<Finding>& findings, Reporter& reporter);

}  // namespace textlite::quantize

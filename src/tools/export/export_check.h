#pragma once

#include "device/graph/model_file.h"

namespace textlite::exporter {

struct OutputDifference {
  /// Over every output, leaving out padding.
  double largest = 0;
  /// The size of the largest value that the float model gave.
  double largest_value = 0;
};

/// Runs a few inputs through `written`, as `textlite run` would load it, and through `reference` one operator
/// at a time. Throws ErrorCode::CheckFailed if either gives something that is not a number.
/// The reference is let go first, since its weights are often copies: widened, or unaligned in their file.
OutputDifference compare_with_float(const ModelFile& written, ModelFile reference, int threads);

}  // namespace textlite::exporter

#pragma once

#include "tools/jobs/quantize_file.h"

namespace textlite::jobs {

/// Rewrites a language identifier or an annotator in its own format, loads the result, and measures its
/// agreement with the original on the data. Nothing is written if that falls by more than `max_drop`.
QuantizedFile quantize_android_model(const QuantizeFileOptions& options, Reporter& reporter);

}  // namespace textlite::jobs

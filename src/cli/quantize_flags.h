#pragma once

#include "cli/command_line.h"
#include "cli/output.h"
#include "tools/quantize/quantization.h"

namespace textlite::cli {

/// The flags that `export` and `quantize` share, the column flags among them. `--threads` is the caller's.
/// Returns `--quantize`.
const Flag& add_quantize_flags(Flags& flags, quantize::QuantizationOptions& options);
void add_target_flag(Flags& flags, bool& targets_mediapipe);

/// A row for each finding.
void add_findings(Table& table, const std::vector<quantize::Finding>& findings);

}  // namespace textlite::cli

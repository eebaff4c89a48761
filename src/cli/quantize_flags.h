#pragma once

#include "cli/command_line.h"
#include "cli/output.h"
#include "jobs/json_writer.h"
#include "jobs/quantization.h"

namespace textlite::cli {

/// The flags that `export` and `quantize` share, the column flags among them. `--threads` is the caller's.
void add_quantize_flags(Flags& flags, jobs::QuantizationOptions& options);

/// A row for each finding, or a field in the open object.
void add_findings(Table& table, const std::vector<jobs::Finding>& findings);
void add_findings(JsonWriter& json, const std::vector<jobs::Finding>& findings);

}  // namespace textlite::cli

#pragma once

#include <string>
#include <vector>

#include "cli/command_line.h"
#include "tools/jobs/metadata.h"

namespace textlite::cli {

/// The flags that change a model's metadata. `labels` takes those of `--labels` as they were typed.
void add_metadata_flags(Flags& flags, mediapipe::MetadataOptions& options, std::vector<std::string>& labels);

}  // namespace textlite::cli

#pragma once

#include "tools/inspect/runs_on.h"
#include "tools/mediapipe/metadata_edit.h"

namespace textlite::jobs {

struct DescribedModel {
  ModelFile model;
  inspect::RunsOn runs_on;
};

/// Returns the model in `file` with the new metadata, and writes it to `options.output` if there is one.
DescribedModel write_metadata(const Bytes& file, const mediapipe::MetadataOptions& options,
                              Reporter& reporter);

}  // namespace textlite::jobs

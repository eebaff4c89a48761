#pragma once

#include "tools/mediapipe/metadata_edit.h"

namespace textlite::jobs {

/// Returns the model in `file` with the new metadata, and writes it to `options.output` if there is one.
ModelFile write_metadata(const Bytes& file, const mediapipe::MetadataOptions& options, Reporter& reporter);

}  // namespace textlite::jobs

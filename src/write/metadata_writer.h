#pragma once

#include <string>

#include "tflite/metadata.h"

namespace textlite::metadata {

/// Makes `info` the model's description, in place of any that it has. `min_parser_version` is raised to what
/// the contents need. The files that it names must be among `model.packed_files`; those that only the old
/// description named are dropped.
void write(ModelInfo info, ModelFile& model);

/// The description as JSON, in the form that MediaPipe's tools print. Throws if the model has none.
std::string to_json(const ModelFile& model);

}  // namespace textlite::metadata

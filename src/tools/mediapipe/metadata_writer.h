#pragma once

#include <string>

#include "device/tflite/metadata.h"

namespace textlite::mediapipe {

/// Throws if the model lacks a file that `info` names.
void check_packed_files(const metadata::ModelInfo& info, const ModelFile& model);

/// Makes `info` the model's description, in place of any that it has. `min_parser_version` is raised to what
/// the contents need. Throws unless the files that it names are among `model.packed_files`. Those that only
/// the old description named are dropped.
///
/// A BERT model's inputs are also marked `has_rank`. MediaPipe sends each text at its own length to a
/// resizable input, but resizes only one with that mark.
void store_metadata(metadata::ModelInfo info, ModelFile& model);

/// The description as JSON, in the form that MediaPipe's tools print; on one line unless `indented`.
std::string metadata_json(const metadata::ModelInfo& info, bool indented);

}  // namespace textlite::mediapipe

#pragma once

#include <string>
#include <string_view>

#include "tflite/metadata.h"

namespace textlite::metadata {

/// The oldest metadata parser that understands everything in `info`, such as "1.2.1".
std::string needed_parser_version(const ModelInfo& info);

/// Makes `info` the model's description, in place of any that it has, with `needed_parser_version` unless
/// `info` asks for a newer one. The files that it names must be among `model.packed_files`; those that only
/// the old description named are dropped.
void write(const ModelInfo& info, ModelFile& model);

/// The description as JSON, in the form that MediaPipe's tools print. Throws if the model has none.
std::string to_json(const ModelFile& model);

}  // namespace textlite::metadata

#pragma once

#include <string>
#include <utility>
#include <vector>

#include "device/graph/model_file.h"

/// Shows and extracts a model's MediaPipe metadata. Each function throws if the model has none.
namespace textlite::mediapipe {

/// Rows of a title and a text, for people.
std::vector<std::pair<std::string, std::string>> summarize_metadata(const ModelFile& model);

/// MediaPipe's JSON form, on one line.
std::string metadata_json_line(const ModelFile& model);

/// Writes metadata.json and the packed files into the folder, which is made if need be. Returns their paths.
std::vector<std::string> extract_metadata(const ModelFile& model, const std::string& folder);

}  // namespace textlite::mediapipe

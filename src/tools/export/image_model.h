#pragma once

#include "tools/export/convert.h"

namespace textlite::exporter {

inline constexpr std::string_view kImageModelType = "resnet";
inline constexpr char kPreprocessorFile[] = "preprocessor_config.json";

/// Returns the graph, and fills in the manifest.
Graph convert_image_model(const Checkpoint& checkpoint, const ExportRequest& request, Manifest& manifest);

}  // namespace textlite::exporter

#pragma once

#include "tools/checkpoint/checkpoint.h"
#include "tools/export/request.h"

namespace textlite::exporter {

inline constexpr std::string_view kImageModelType = "resnet";
inline constexpr char kPreprocessorFile[] = "preprocessor_config.json";

Conversion convert_image_model(const Checkpoint& checkpoint, const Config& config,
                               const ExportRequest& request, Reporter& reporter);

}  // namespace textlite::exporter

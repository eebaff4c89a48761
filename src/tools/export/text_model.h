#pragma once

#include "tools/export/model_parts.h"

namespace textlite::exporter {

/// `encoder` was read from the config of `parts`, which is amended to fit what an adapter has resized.
Conversion convert_text_model(ModelParts& parts, EncoderSpec encoder, const ExportRequest& request,
                              Reporter& reporter);

}  // namespace textlite::exporter

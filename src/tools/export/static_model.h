#pragma once

#include "tools/export/text_model.h"

// Static embedders: a vector for each token, and their mean for a text.

namespace textlite::exporter {

inline constexpr std::string_view kStaticArchitecture = "static";

/// From a folder of model2vec, or of sentence-transformers' StaticEmbedding. Where the two libraries differ,
/// it follows the one that saved the folder.
Graph convert_static_model(ModelParts& parts, const ExportRequest& request, Manifest& manifest,
                           Reporter& reporter);

/// Distils one from the encoder, with no data.
Graph distil_static_model(ModelParts& parts, EncoderSpec encoder, const ExportRequest& request,
                          Manifest& manifest, Reporter& reporter);

}  // namespace textlite::exporter

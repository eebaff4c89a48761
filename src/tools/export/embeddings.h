#pragma once

#include "tools/export/tokens.h"

namespace textlite::exporter {

/// From token ids to the first layer's input, [B, T, width].
TensorId build_embeddings(const Blocks& blocks, const EncoderSpec& spec, const Tokens& tokens);

TensorId word_table(const Blocks& blocks, const EmbeddingSpec& spec);

}  // namespace textlite::exporter

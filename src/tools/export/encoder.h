#pragma once

#include "tools/export/tokens.h"

namespace textlite::exporter {

TensorId word_table(const Blocks& blocks, const EmbeddingSpec& spec);

/// From token ids to the last hidden states, [B, T, width]. Those of real tokens do not depend on padding.
TensorId build_encoder(const Blocks& blocks, const EncoderSpec& spec, const Tokens& tokens);

/// One feed-forward block, with its residual sum and its norm.
TensorId feed_forward_block(const Blocks& blocks, const FeedForwardSpec& spec, NormSpec norm, TensorId input);

}  // namespace textlite::exporter

#pragma once

#include "tools/export/tokens.h"

namespace textlite::exporter {

/// From [B, T, width] to [B, width], over the tokens of `Tokens::pooled`.
TensorId pool_tokens(const Blocks& blocks, const Tokens& tokens, TensorId states, Pooling pooling);

/// Scales each row to length 1.
TensorId unit_length(const Blocks& blocks, TensorId rows);

}  // namespace textlite::exporter

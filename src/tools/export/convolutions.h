#pragma once

#include "tools/export/tokens.h"

/// Convolutions along the text. They read zeros in place of padding, as they do past the end of a text.
namespace textlite::exporter {

/// Each token mixes its neighbours' values, with weights that come from its query and its surroundings.
TensorId span_convolution(const Blocks& blocks, const SpanConvolutionSpec& spec, const Tokens& tokens,
                          TensorId input, TensorId queries, int32_t heads);

TensorId embedding_convolution(const Blocks& blocks, const EmbeddingConvolutionSpec& spec,
                               const Tokens& tokens, TensorId embeddings);

/// The width of one of `groups` equal slices.
int32_t group_width(int32_t width, int32_t groups);

}  // namespace textlite::exporter

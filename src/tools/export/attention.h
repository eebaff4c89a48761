#pragma once

#include <functional>

#include "tools/export/encoder.h"

namespace textlite::exporter {

/// Builds one layer's self-attention, up to the output projection, which gives `width` channels.
using Attention = std::function<TensorId(const LayerSpec& layer, TensorId query_key_input,
                                         TensorId value_input, int32_t width)>;

/// Builds what the layers share: masks, position biases and RoPE's tables.
Attention make_attention(TextBuilder& graph);

}  // namespace textlite::exporter

#pragma once

#include "tools/checkpoint/config.h"
#include "tools/export/layer_builder.h"

namespace textlite::exporter {

/// From normalized pixels [B, height, width, channels] to the last stage's features, in the same order.
TensorId build_resnet(LayerBuilder& graph, const Config& config, TensorId pixels);

}  // namespace textlite::exporter

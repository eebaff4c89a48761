#pragma once

#include "tools/checkpoint/weights.h"

namespace textlite {

/// The weights are slices of `file`.
Weights read_safetensors(const Bytes& file);

}  // namespace textlite

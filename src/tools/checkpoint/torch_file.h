#pragma once

#include "tools/checkpoint/weights.h"

namespace textlite {

/// Reads a state dictionary that `torch.save` wrote, as a zip or in the older layout. It executes nothing.
Weights read_torch_file(const Bytes& file);

}  // namespace textlite

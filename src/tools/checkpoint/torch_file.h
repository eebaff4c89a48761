#pragma once

#include "tools/checkpoint/pickle.h"
#include "tools/checkpoint/weights.h"

namespace textlite {

/// Reads a state dictionary that `torch.save` wrote, as a zip or in the older layout. It executes nothing.
Weights read_torch_file(const Bytes& file);

/// A torch.nn.Parameter that plain `pickle` wrote, rather than `torch.save`.
Weight read_pickled_parameter(const pickle::Value& parameter);

}  // namespace textlite

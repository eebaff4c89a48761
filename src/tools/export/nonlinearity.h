#pragma once

#include <string_view>

#include "tools/checkpoint/config.h"

namespace textlite::exporter {

enum class Nonlinearity { None, Gelu, GeluTanh, Relu, Silu, Tanh, Sigmoid };

/// Reads a name as transformers spells it ("gelu_new"), or a PyTorch class
/// ("torch.nn.modules.activation.Tanh"). Refuses one that is not implemented.
Nonlinearity read_nonlinearity(const Config& config, std::string_view key, Nonlinearity fallback);

}  // namespace textlite::exporter

#pragma once

#include "device/graph/model_file.h"

namespace textlite::quantize {

/// The model as quantization needs it: with a stored shape for each computed tensor, since XNNPACK reads
/// those of quantized operators. Throws if it is quantized already, or an operator's operands are missing.
ModelFile prepared_float_model(ModelFile model);

}  // namespace textlite::quantize

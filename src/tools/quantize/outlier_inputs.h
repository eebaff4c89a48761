#pragma once

#include "device/base/thread_pool.h"
#include "device/graph/model_file.h"

namespace textlite::quantize {

/// Dynamic quantization gives a row one step, and in decoder-style models a few huge channels set it. This
/// divides those channels where that takes no operator: in the scales of a norm that has no shift, and in the
/// ungated half of a gated unit. The layers that read them are multiplied to match, as in SmoothQuant (Xiao
/// and others, 2022), so the float results stay the same. One run on a built-in text finds the channels.
void shrink_outlier_inputs(ModelFile& model, ThreadPool& threads);

}  // namespace textlite::quantize

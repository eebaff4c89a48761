#pragma once

#include "tools/quantize/calibration.h"
#include "tools/quantize/integer/widths.h"

namespace textlite::quantize {

/// A few of an encoder's channels are up to a hundred times larger than the rest. This shrinks them on both
/// sides of each FULLY_CONNECTED, with a MUL outside it and the opposite change to its weights, as
/// SmoothQuant (Xiao and others, 2022) does for inputs. The results stay the same.
void shrink_outlier_channels(Graph& graph, const Widths& widths, const Calibration& calibration,
                             ThreadPool& threads, Reporter& reporter);

}  // namespace textlite::quantize

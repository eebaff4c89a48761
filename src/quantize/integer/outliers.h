#pragma once

#include "quantize/calibration.h"
#include "quantize/integer/widths.h"

namespace textlite::quantize {

/// A few of an encoder's channels are up to a hundred times larger than the rest, and would use up an int8
/// tensor's range. This shrinks them on both sides of each FULLY_CONNECTED, with a MUL outside it and the
/// opposite change to its weights, as SmoothQuant (Xiao and others, 2022) does for inputs. Other channels are
/// left alone, since calibration says little about the range of any single one. The results stay the same.
void shrink_outlier_channels(Graph& graph, const Widths& widths, const Calibration& calibration,
                             ThreadPool& threads, Reporter& reporter);

}  // namespace textlite::quantize

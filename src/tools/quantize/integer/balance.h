#pragma once

#include "tools/quantize/calibration.h"

namespace textlite::quantize {

/// Ends the name of a tensor whose channels were divided.
inline constexpr std::string_view kBalancedSuffix = "/balanced";

/// Shrinks the outlier channels of a convolutional network, and adds no operator. ReLU, sums and pools keep a
/// channel's factor, so the convolutions that write a channel can divide it, and those that read it multiply
/// it back (cross-layer equalization: Nagel and others, 2019). The results stay the same.
void balance_channels(Graph& graph, const Calibration& calibration, ThreadPool& threads, Reporter& reporter);

}  // namespace textlite::quantize

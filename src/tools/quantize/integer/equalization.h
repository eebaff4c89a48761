#pragma once

#include "device/graph/graph_editor.h"
#include "tools/quantize/calibration.h"
#include "tools/quantize/integer/rules.h"

// An int8 tensor has one scale, so its largest channels set the step for all. Dividing those channels, and
// multiplying the weights that read them, changes no result. Most channels are left alone, since calibration
// says little about the range of any single one.

namespace textlite::quantize {

/// Ends the name of a tensor whose channels were divided.
inline constexpr std::string_view kBalancedSuffix = "/balanced";

/// A copy of weights, or of a bias, for inputs divided by `before` and outputs divided by `after`. Either may
/// be empty.
TensorId add_balanced_constant(GraphEditor& editor, TensorId id, const std::vector<float>& before,
                               const std::vector<float>& after);

/// Shrinks the outlier channels of a convolutional network, and adds no operator. ReLU, sums and pools keep a
/// channel's factor, so the convolutions that write a channel can divide it, and those that read it multiply
/// it back (cross-layer equalization: Nagel and others, 2019). The results stay the same.
void balance_channels(Graph& graph, const CalibrationSet& calibration, ThreadPool& threads,
                      Reporter& reporter);

/// A few of an encoder's channels are up to a hundred times larger than the rest. This shrinks them on both
/// sides of each FULLY_CONNECTED, with a MUL outside it and the opposite change to its weights, as
/// SmoothQuant (Xiao and others, 2022) does for inputs. The results stay the same.
void shrink_outlier_channels(Graph& graph, const Widths& widths, const CalibrationSet& calibration,
                             ThreadPool& threads, Reporter& reporter);

}  // namespace textlite::quantize

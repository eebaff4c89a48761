#pragma once

#include "tools/quantize/graph_editor.h"
#include "tools/quantize/integer/statistics.h"
#include "tools/quantize/rounding.h"

// An int8 tensor has one scale, so its largest channels set the step for all. Dividing those channels, and
// multiplying the weights that read them, changes no result. Most channels are left alone, since calibration
// says little about the range of any single one.

namespace textlite::quantize {

/// What each channel is divided by. Empty leaves all alone.
using Divisors = std::vector<float>;

/// Outlier channels show in every input, so a part of the samples finds them.
Calibration samples_for_outliers(const Calibration& calibration);

/// Of the int8 tensor that holds the divided channels.
double squared_step(const ChannelStatistics& channels, const Divisors& divisors);

/// The energy that rounding both the inputs and the weights adds to the layers' outputs, but for a constant
/// factor. A row of weights may cover the channels several times, as a filter does.
double input_noise(const ChannelStatistics& inputs, std::span<const WeightMatrix> layers,
                   const Divisors& divisors);

/// The best of a few choices, or none if it does not cut the noise clearly.
Divisors quietest_divisors(const ChannelStatistics& channels, FunctionRef<double(const Divisors&)> noise_of);

/// A copy of weights, or of a bias, for inputs divided by `before` and outputs divided by `after`.
TensorId add_balanced_constant(GraphEditor& editor, TensorId id, const Divisors& before,
                               const Divisors& after);

}  // namespace textlite::quantize

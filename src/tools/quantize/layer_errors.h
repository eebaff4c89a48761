#pragma once

#include <string>
#include <vector>

#include "tools/quantize/calibration.h"

namespace textlite::quantize {

/// Errors are root mean squares, as a share of the reference's own.
struct LayerError {
  /// Of the layer's result.
  std::string name;
  std::string operation;
  double input_error = 0;
  double output_error = 0;

  /// What the layer adds to the error that it was given.
  double loss() const { return output_error - input_error; }
};

/// Runs two versions of a graph on the same inputs, and compares each matrix product, convolution and lookup,
/// in the order that they run. Tensors are matched by name; one with no match is left out. So is padding.
std::vector<LayerError> measure_layer_errors(const Graph& reference, const CalibrationSet& reference_inputs,
                                             const Graph& other, const CalibrationSet& other_inputs,
                                             ThreadPool& threads);

}  // namespace textlite::quantize

#pragma once

#include "tools/quantize/accuracy_loss.h"
#include "tools/quantize/quantization.h"

namespace textlite::quantize {

/// The loss as a finding called `key`. `rows` says which they were.
Finding finding_of(const AccuracyLoss& loss, std::string key, std::string label, std::string_view rows);

/// Measures the agreement with the float model: on `--data`, or else on some of the calibration set, or else
/// on built-in inputs. Throws ErrorCode::CheckFailed if the model is ruined, or loses more than `--max-drop`.
/// Gives nothing, with a warning, for a model that textlite cannot run.
std::optional<Finding> check_quantized(const ModelFile& original, const ModelFile& quantized,
                                       const QuantizationOptions& options, Reporter& reporter);

}  // namespace textlite::quantize

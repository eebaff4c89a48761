#pragma once

#include "tools/quantize/accuracy_loss.h"
#include "tools/quantize/quantization.h"

namespace textlite::quantize {

/// The points of agreement with float that a model may lose, unless `--max-drop` allows more.
inline constexpr double kUsualDisagreement = 10;

bool is_acceptable(const AccuracyLoss& loss, std::optional<double> max_drop);

/// The loss as a finding called `key`. `rows` says which they were.
Finding finding_of(const AccuracyLoss& loss, std::string key, std::string label, std::string_view rows);

/// Measures the agreement with the float model on the held-out rows. Where there are none it runs a smoke
/// test on built-in inputs, which gives no figure. Throws ErrorCode::CheckFailed if the loss is too great, or
/// if nothing can be checked, unless `--max-drop` accepts that.
Finding check_quantized(const ModelFile& original, const ModelFile& quantized,
                        const QuantizationOptions& options, const InputSet& held_out, Reporter& reporter);

}  // namespace textlite::quantize

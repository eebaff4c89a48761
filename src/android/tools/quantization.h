#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/quantize/quantization.h"

namespace textlite::android {

/// What `quantize` is asked, beyond the options for .tflite files.
struct ShrinkOptions {
  /// Whether a mode was asked for at all. Mode::None is float32 here.
  bool has_mode = false;
  std::optional<int32_t> bits;
  std::optional<double> prune;
  /// Only to be refused.
  bool targets_mediapipe = false;
};

struct ShrunkModel {
  Bytes file;
  std::vector<quantize::Finding> findings;
};

/// Rewrites a language identifier or an annotator in its own format, loads the result, and measures its
/// agreement with the original on the data, or else on built-in texts. Throws ErrorCode::CheckFailed if that
/// is too low. `path` is what messages call the file.
ShrunkModel quantize_android_model(const Bytes& file, const std::string& path,
                                   const quantize::QuantizationOptions& common, const ShrinkOptions& options,
                                   Reporter& reporter);

}  // namespace textlite::android

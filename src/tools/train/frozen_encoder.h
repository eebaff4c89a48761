#pragma once

#include <optional>

#include "tools/checkpoint/checkpoint.h"
#include "tools/quantize/quantization.h"
#include "tools/train/trainers.h"

namespace textlite::train {

struct FrozenEncoderOptions {
  CheckpointSource encoder;
  quantize::Mode mode = quantize::Mode::Auto;
  std::optional<int64_t> max_bytes;
  /// Pack MediaPipe's metadata even where its answers will differ.
  bool for_mediapipe = false;
  int threads = 0;
};

/// Exports and quantizes the encoder, and trains a head on the embeddings that it then gives.
Trained train_on_encoder(const FrozenEncoderOptions& options, const FitContext& context);

}  // namespace textlite::train

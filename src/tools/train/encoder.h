#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/tasks/manifest.h"
#include "tools/checkpoint/checkpoint.h"
#include "tools/quantize/input_set.h"

// Opening the encoder that a model is trained on, and fitting it to a size.

namespace textlite::train {

struct EncoderOptions {
  CheckpointSource encoder;
  quantize::Mode mode = quantize::Mode::Auto;
  std::optional<int64_t> max_bytes;
  /// Pack MediaPipe's metadata even where its answers will differ.
  bool for_mediapipe = false;
  int threads = 0;
};

struct Encoder {
  ModelFile file;
  Manifest manifest;

  const Tensor& embedding() const { return file.graphs[0].tensors[file.graphs[0].outputs[0]]; }
  bool is_quantized() const;
};

/// Exports it in float32, unless it is a .tflite file already.
Encoder open_encoder(const EncoderOptions& options, Reporter& reporter);

/// `typical` inputs let int4 round better. The caller measures the result.
ModelFile quantized_encoder(const ModelFile& file, quantize::Mode mode, std::vector<quantize::Sample> typical,
                            int threads, Reporter& reporter);

/// With MediaPipe's vocabulary and metadata.
int64_t size_when_finished(ModelFile model, const EncoderOptions& options);

/// What an encoder was cut down to.
struct EncoderSize {
  quantize::Mode mode = quantize::Mode::None;
  int64_t layers = 0;
  int64_t layers_before = 0;
  int64_t tokens = 0;
  int64_t tokens_before = 0;
};

/// Cuts down a float encoder that is yet to be tuned, until it leaves `spare_bytes` of `max_bytes` once
/// quantized. It gives up what matters least first: tokens that `texts` do not need, then bits, and then
/// layers and the rarer tokens together. Throws, naming the smallest size, if nothing fits.
EncoderSize shrink_encoder(Encoder& encoder, const EncoderOptions& options,
                           const std::vector<std::string>& texts, int64_t spare_bytes, Reporter& reporter);

}  // namespace textlite::train

#pragma once

#include <string>

#include "device/base/bytes.h"
#include "device/graph/model_file.h"

namespace textlite {

/// Whether the bytes start as a .tflite file does. Nothing else is checked.
bool looks_like_tflite(const Bytes& file);

/// Verifies a .tflite file and returns its contents. Constants, metadata and packed files are views of
/// `file`. Afterwards every tensor index is in range, every constant has the size and alignment that its
/// type and shape need, and quantization parameters fit their tensor. Whether an operator's inputs suit it
/// is for the shape rules and kernels to say.
ModelFile read_tflite(const Bytes& file);

struct BareModel {
  /// Without packed files.
  ModelFile model;
  /// Some buffers lie behind the flatbuffer, as those of a model past 2 GiB must.
  bool has_buffers_behind = false;
};

/// The same, but the zip behind the model is not looked at, just as LiteRT ignores it.
BareModel read_tflite_without_zip(const Bytes& file);

/// Maps the model that a user named. An export's folder stands for the model inside it.
Bytes map_model_file(const std::string& path);

/// Maps the file and reads it. Errors name the path.
ModelFile read_tflite_file(const std::string& path);

}  // namespace textlite

#pragma once

#include "device/base/output_file.h"
#include "device/graph/model_file.h"

namespace textlite {

/// Writes the model, then its packed files as a stored zip. The caller commits `file`.
///
/// Constants go from their own bytes straight to the file, and the pages of a mapped one are released
/// behind it. Those with the same `data.data()` and size are stored once. The versions of known operators
/// and the `min_runtime_version` entry are worked out here. The same model always gives the same bytes.
void write_tflite(const ModelFile& model, OutputFile& file);

/// The same bytes, in memory.
Bytes tflite_bytes(const ModelFile& model);

/// Their number. No constant is read.
size_t tflite_size(const ModelFile& model);

}  // namespace textlite

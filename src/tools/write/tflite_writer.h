#pragma once

#include <vector>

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

/// A file as a list of views, so that weights are never copied to be written.
struct FilePieces {
  std::vector<Bytes> pieces;
  size_t size = 0;

  void append(Bytes piece) {
    size += piece.size();
    pieces.push_back(std::move(piece));
  }
};

enum class ConstantPlacement {
  /// As vectors of the flatbuffer, which cannot pass 2 GiB. The only form that MediaPipe loads.
  Inline,
  /// Behind it, by offset and size.
  Behind,
};

/// The model without its packed files: all tables first, then each buffer on a 64-byte boundary.
FilePieces lay_out_model(const ModelFile& model, ConstantPlacement placement);

}  // namespace textlite

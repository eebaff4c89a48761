#pragma once

#include <vector>

#include "device/graph/model_file.h"

namespace textlite {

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

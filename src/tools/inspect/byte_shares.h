#pragma once

#include <string>
#include <vector>

#include "device/graph/model_file.h"

namespace textlite::inspect {

/// Where a file's bytes go. What tensors share is counted once.
struct ByteShares {
  struct Part {
    /// "embedding tables (int8)", "packed file vocab.txt" and so on.
    std::string name;
    uint64_t bytes = 0;
  };
  /// Largest first. They add up to the file's size.
  std::vector<Part> parts;
  /// The values in its weights, whatever their type.
  uint64_t parameters = 0;
};

ByteShares byte_shares(const ModelFile& model, uint64_t file_size);

}  // namespace textlite::inspect

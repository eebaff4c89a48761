#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "device/base/bytes.h"
#include "device/graph/dtype.h"
#include "device/graph/shape.h"

namespace textlite {

/// A tensor of a checkpoint, row-major. Its bytes are usually mapped from the file, and may be unaligned.
struct Weight {
  DType type = DType::Float32;
  Shape shape;
  Bytes data;

  /// Aligned float32 values: the mapped bytes themselves where they can serve, else a copy.
  /// Throws unless the type is a floating one.
  Bytes to_float32() const;
  /// A copy of the same.
  std::vector<float> floats() const;
};

/// By name, as the checkpoint spells it.
using Weights = std::map<std::string, Weight, std::less<>>;

/// The weights are slices of `file`.
Weights read_safetensors(const Bytes& file);

}  // namespace textlite

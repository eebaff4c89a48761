#pragma once

#include "device/graph/graph.h"
#include "device/kernels/elementwise.h"

namespace textlite {

/// How a layer's input or output stores real numbers: as float32, int8, uint8 or int16.
struct NumberFormat {
  DType type = DType::Float32;
  kernels::Affine affine;

  /// Throws for another type, or for quantization that is not one valid scale and zero point.
  static NumberFormat of(const Tensor& tensor);

  bool is_float() const { return type == DType::Float32; }
  size_t size() const { return bits_of(type) / 8; }

  void decode(const void* stored, float* real, size_t count) const;
  void encode(const float* real, void* stored, size_t count) const;
};

}  // namespace textlite

#pragma once

#include <span>

#include "device/graph/graph.h"

namespace textlite {

/// A tensor's value, borrowed. Strings are in LiteRT's layout: a count, offsets, then the bytes.
struct TensorView {
  DType type = DType::Float32;
  Shape shape;
  /// Null where the value is not known, as in shape rules before a run.
  const void* data = nullptr;
  size_t bytes = 0;

  template <typename T>
  std::span<const T> as() const {
    return {static_cast<const T*>(data), bytes / sizeof(T)};
  }
};

inline TensorView view_of(const Tensor& tensor) {
  return {tensor.type, tensor.shape, tensor.data.data(), tensor.data.size()};
}

}  // namespace textlite

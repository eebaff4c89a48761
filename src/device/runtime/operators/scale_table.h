#pragma once

#include <vector>

#include "device/graph/tensor_view.h"
#include "device/kernels/elementwise.h"

namespace textlite::operators {

/// A tensor's scales in any scheme: one for all, one for each index of an axis, or one for each block. A
/// group is a run of neighbouring elements that share a scale.
class ScaleTable {
 public:
  /// Throws if the tensor has no scales, or if they do not fit its shape.
  ScaleTable(const Graph& graph, const Tensor& tensor);

  size_t size() const { return size_; }
  int axis() const { return axis_; }
  kernels::Affine affine(size_t group) const;

  /// Elements `first` onward of `tensor`, read as `type`.
  void dequantize(const TensorView& tensor, DType type, int64_t first, int64_t count, float* out) const;
  void quantize(const TensorView& reals, DType type, void* out) const;

 private:
  void read_blocks(const Graph& graph, const Tensor& tensor);
  void read_channels(const Tensor& tensor);
  int64_t group_length(const Shape& shape) const;

  size_t size_ = 0;
  int axis_ = 0;
  std::vector<kernels::Affine> channels_;
  int64_t block_size_ = 0;
  Bytes block_scales_;  // float16
};

}  // namespace textlite::operators

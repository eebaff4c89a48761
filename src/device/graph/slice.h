#pragma once

#include <array>

#include "device/graph/tensor_view.h"

namespace textlite {

struct AxisRange {
  int64_t first = 0;
  int64_t step = 1;
  int64_t count = 0;
};

/// The part of a tensor that a slice takes. Every position in it lies inside the tensor.
struct SliceRanges {
  /// One for each axis of the input.
  std::array<AxisRange, kMaxRank> ranges;
  Shape output;
};

SliceRanges resolve_slice(const Shape& input, const TensorView& begin, const TensorView& size);

/// NumPy's indexing: bounds are clamped, and the masks of `options` stand for `:`, `...`, `None` and an
/// index.
SliceRanges resolve_strided_slice(const Shape& input, const TensorView& begin, const TensorView& end,
                                  const TensorView& strides, const Options& options);

}  // namespace textlite

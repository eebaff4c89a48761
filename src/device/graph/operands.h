#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "device/graph/graph.h"

// What operands mean. Shape rules and kernels both read them through here, so that they cannot disagree.

namespace textlite {

/// An operator's input values; null for an omitted one.
using InputViews = std::span<const TensorView* const>;

/// An int32 or int64 operand that holds axes, sizes or positions.
class IndexList {
 public:
  /// Throws for another type, or another `size` than the one given. `role` names the operand in messages, as
  /// in "the permutation".
  IndexList(const TensorView& tensor, std::string_view role, std::optional<int64_t> size = {});

  int64_t size() const { return size_; }
  /// Saturates at 2^32, past any dimension, so that the sum or product with one cannot overflow.
  int64_t operator[](int64_t index) const;

  /// Throws if a value is negative.
  Shape to_shape() const;

 private:
  const void* data_;
  int64_t size_;
  bool is_wide_;
  std::string_view role_;
};

/// Counts a negative axis from the end. Throws if it is out of range.
int resolve_axis(int64_t axis, int rank);
/// The same, for an operand that holds one axis.
int resolve_axis(const TensorView& axis, int rank);

using AxisSet = std::bitset<kMaxRank>;
AxisSet resolve_axes(const TensorView& axes, int rank);

/// NumPy's rule. Throws if the shapes do not fit together.
Shape broadcast_shapes(const Shape& left, const Shape& right);

/// GATHER's `axis` and `batch_dims`, checked and counted from the front.
struct GatherAxes {
  int axis = 0;
  int batch_dims = 0;
};
GatherAxes resolve_gather_axes(const Shape& table, const Shape& ids, const Options& options);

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

/// How a convolution's or pool's window slides along one axis of an image.
struct WindowAxis {
  int64_t input = 0;
  int64_t filter = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t output = 0;
  int64_t padding_before = 0;

  /// The input position that `tap` of the filter reads for an output position. It may lie in the padding.
  int64_t position(int64_t output_position, int64_t tap) const {
    return output_position * stride - padding_before + tap * dilation;
  }

  /// The taps that fall inside the input are those from `first_tap` up to `end_tap`. There may be none.
  int64_t first_tap(int64_t output_position) const { return taps_before(output_position, 0); }
  int64_t end_tap(int64_t output_position) const { return taps_before(output_position, input); }
  int64_t taps_before(int64_t output_position, int64_t input_position) const;
};

struct Window {
  WindowAxis height;
  WindowAxis width;
};

/// `image` is [batch, height, width, channels]. Throws if a filter size, stride or dilation is not positive.
Window window_over(const Shape& image, int32_t filter_height, int32_t filter_width, const Options& options);

}  // namespace textlite

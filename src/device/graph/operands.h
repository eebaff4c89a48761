#pragma once

#include <bitset>
#include <span>
#include <string_view>

#include "device/graph/tensor_view.h"

// What operands mean. Shape rules and kernels both read them through here, so that they cannot disagree.

namespace textlite {

/// An operator's input values; null for an omitted one.
using InputViews = std::span<const TensorView* const>;

/// An int32 or int64 operand that holds axes, sizes or positions.
class IndexList {
 public:
  /// Throws for another type. `role` names the operand in messages, as in "the permutation".
  IndexList(const TensorView& tensor, std::string_view role);
  /// Also throws unless there are `size` values.
  IndexList(const TensorView& tensor, std::string_view role, int64_t size);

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

}  // namespace textlite

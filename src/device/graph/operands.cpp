#include "device/graph/operands.h"

#include <algorithm>

#include "device/base/error.h"

namespace textlite {

IndexList::IndexList(const TensorView& tensor, std::string_view role)
    : data_(tensor.data), size_(tensor.shape.count()), is_wide_(tensor.type == DType::Int64), role_(role) {
  if (tensor.type != DType::Int32 && !is_wide_) {
    fail(ErrorCode::Damaged, "{} must be int32 or int64, not {}", role, name_of(tensor.type));
  }
  if (tensor.bytes < size_ * (is_wide_ ? sizeof(int64_t) : sizeof(int32_t))) {
    fail(ErrorCode::Damaged, "{} holds {} bytes, too few for {} values", role, tensor.bytes, size_);
  }
}

IndexList::IndexList(const TensorView& tensor, std::string_view role, int64_t size)
    : IndexList(tensor, role) {
  if (size_ != size) fail(ErrorCode::Damaged, "{} must have {} values, not {}", role, size, size_);
}

int64_t IndexList::operator[](int64_t index) const {
  constexpr int64_t kLimit = int64_t{1} << 32;
  return is_wide_ ? std::clamp(static_cast<const int64_t*>(data_)[index], -kLimit, kLimit)
                  : static_cast<const int32_t*>(data_)[index];
}

Shape IndexList::to_shape() const {
  Shape shape;
  for (int64_t index = 0; index < size_; ++index) {
    const int64_t dimension = (*this)[index];
    if (dimension < 0) fail(ErrorCode::Damaged, "{} holds the negative size {}", role_, dimension);
    shape.push_back(dimension);
  }
  return shape;
}

int resolve_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank)
    fail(ErrorCode::Damaged, "axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

int resolve_axis(const TensorView& axis, int rank) {
  return resolve_axis(IndexList(axis, "the axis", 1)[0], rank);
}

AxisSet resolve_axes(const TensorView& axes, int rank) {
  const IndexList list(axes, "the list of axes");
  AxisSet set;
  // LiteRT takes any axes for a scalar.
  for (int64_t index = 0; rank > 0 && index < list.size(); ++index)
    set[resolve_axis(list[index], rank)] = true;
  return set;
}

Shape broadcast_shapes(const Shape& left, const Shape& right) {
  const bool left_is_longer = left.rank() >= right.rank();
  Shape result = left_is_longer ? left : right;
  const Shape& shorter = left_is_longer ? right : left;
  for (int axis = -shorter.rank(); axis < 0; ++axis) {
    if (result[axis] == 1) {
      result[axis] = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != result[axis]) {
      fail(ErrorCode::Damaged, "the shapes {} and {} do not broadcast", left.to_string(), right.to_string());
    }
  }
  return result;
}

GatherAxes resolve_gather_axes(const Shape& table, const Shape& ids, const Options& options) {
  const int axis = resolve_axis(options.axis, table.rank());
  const int batch_dims = options.batch_dims < 0 ? options.batch_dims + ids.rank() : options.batch_dims;
  if (batch_dims < 0 || batch_dims > axis || batch_dims > ids.rank() ||
      !std::equal(ids.begin(), ids.begin() + batch_dims, table.begin())) {
    fail(ErrorCode::Damaged, "batch_dims {} does not fit axis {} of the table {} and the ids {}",
         options.batch_dims, axis, table.to_string(), ids.to_string());
  }
  return {axis, batch_dims};
}

}  // namespace textlite

#include "device/graph/shape.h"

#include <algorithm>

#include "device/base/error.h"

namespace textlite {

Shape::Shape(std::span<const int32_t> dimensions) {
  for (const int32_t dimension : dimensions) push_back(dimension);
}

void Shape::push_back(int64_t dimension) {
  if (rank_ == kMaxRank) fail(ErrorCode::TooLarge, "a tensor has more than {} dimensions", kMaxRank);
  if (dimension != static_cast<int32_t>(dimension)) {
    fail(ErrorCode::TooLarge, "a dimension of {} is past the limit of {}", dimension, kMaxElements);
  }
  dimensions_[rank_++] = static_cast<int32_t>(dimension);
}

int64_t Shape::count(int first_axis, int end_axis) const {
  // Empty axes stay out of the limit's product, so that no part of a checked shape can overflow.
  int64_t product = 1;
  bool empty = false;
  for (int axis = first_axis; axis < end_axis; ++axis) {
    if (dimensions_[axis] < 0) fail(ErrorCode::Damaged, "the shape {} has a negative dimension", to_string());
    empty |= dimensions_[axis] == 0;
    product *= std::max(dimensions_[axis], 1);
    if (product > kMaxElements) {
      fail(ErrorCode::TooLarge, "the shape {} is past the limit of {} elements", to_string(), kMaxElements);
    }
  }
  return empty ? 0 : product;
}

std::string Shape::to_string() const {
  std::string text = "[";
  for (int axis = 0; axis < rank_; ++axis) text += fmt::format("{}{}", axis ? ", " : "", dimensions_[axis]);
  return text + "]";
}

}  // namespace textlite

#include "device/runtime/operators/loops.h"

#include <algorithm>

namespace textlite::operators {
namespace {

void move_along(Offsets& at, const Loops::Axis& axis, int64_t steps) {
  for (size_t operand = 0; operand < at.size(); ++operand) at[operand] += steps * axis.strides[operand];
}

}  // namespace

std::array<int64_t, kMaxRank> strides_of(const Shape& shape) {
  std::array<int64_t, kMaxRank> strides{};
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Loops::Loops(const Shape& space, std::initializer_list<const Shape*> operands) {
  for (int from_end = -space.rank(); from_end < 0; ++from_end) {
    Offsets strides{};
    std::ranges::transform(operands, strides.begin(), [&](const Shape* shape) -> int64_t {
      const int axis = shape->rank() + from_end;
      return axis < 0 || (*shape)[axis] == 1 ? 0 : shape->count(axis + 1, shape->rank());
    });
    add_axis(space[from_end], strides);
  }
}

void Loops::add_axis(int64_t size, const Offsets& strides) {
  count_ *= size;
  if (size == 1 || count_ == 0) return;
  const auto continues = [size](int64_t outer, int64_t inner) { return outer == inner * size; };
  if (rank_ > 0 && std::ranges::equal(steps(), strides, continues)) size *= axes_[--rank_].size;
  axes_[rank_++] = {size, strides};
}

Loops::Axis Loops::remove_axis(int index) {
  if (rank_ == 0) return {};
  const Axis removed = axes_[index];
  std::copy(axes_.begin() + index + 1, axes_.begin() + rank_, axes_.begin() + index);
  axes_[--rank_] = {};
  count_ /= removed.size;
  return removed;
}

void Loops::for_each_run(ThreadPool& threads, int64_t longest, Visit visit, int64_t weight) const {
  const int64_t share = std::max<int64_t>(kElementsPerTask / weight, 1);
  if (threads.threads() == 1 || count_ < 2 * share) return for_each_run(longest, visit);
  threads.for_each((count_ + share - 1) / share, [&](int64_t task, int /*thread*/) {
    visit_range(task * share, std::min((task + 1) * share, count_), longest, visit);
  });
}

void Loops::visit_range(int64_t first, int64_t end, int64_t longest, Visit visit) const {
  if (first == end) return;
  const int innermost = std::max(rank_ - 1, 0);
  std::array<int64_t, 2 * kMaxRank> position{};
  Offsets at{};
  int64_t rest = first;
  for (int axis = innermost; rest > 0; --axis) {
    position[axis] = rest % axes_[axis].size;
    rest /= axes_[axis].size;
    move_along(at, axes_[axis], position[axis]);
  }
  while (first < end) {
    const int64_t count = std::min({longest, end - first, axes_[innermost].size - position[innermost]});
    visit(at, count);
    first += count;
    position[innermost] += count;
    move_along(at, axes_[innermost], count);
    // Carry, like an odometer.
    for (int axis = innermost; axis > 0 && position[axis] == axes_[axis].size; --axis) {
      move_along(at, axes_[axis], -position[axis]);
      position[axis] = 0;
      move_along(at, axes_[axis - 1], 1);
      ++position[axis - 1];
    }
  }
}

}  // namespace textlite::operators

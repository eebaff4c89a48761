#include "device/runtime/operators/loops.h"

#include <algorithm>
#include <cstring>

namespace textlite::operators {
namespace {

void move_along(Offsets& at, const Loops::Axis& axis, int64_t steps) {
  for (size_t operand = 0; operand < at.size(); ++operand) at[operand] += steps * axis.strides[operand];
}

/// The two loops that a copy runs without a call.
struct Plane {
  Loops::Axis rows;
  Loops::Axis columns;
};

/// Goes by narrow strips, so that a transpose uses each cache line that it reads before losing it.
template <int64_t kSize>
void copy_one_by_one(const Plane plane, std::byte* out, const std::byte* in) {
  constexpr int64_t kStrip = 64 / kSize;
  const int64_t out_step = plane.columns.strides[0] * kSize;
  const int64_t in_step = plane.columns.strides[1] * kSize;
  for (int64_t first = 0; first < plane.columns.size; first += kStrip) {
    const int64_t end = std::min(first + kStrip, plane.columns.size);
    for (int64_t row = 0; row < plane.rows.size; ++row) {
      std::byte* const out_row = out + row * plane.rows.strides[0] * kSize;
      const std::byte* const in_row = in + row * plane.rows.strides[1] * kSize;
#pragma GCC unroll 4
      for (int64_t column = first; column < end; ++column) {
        std::memcpy(out_row + column * out_step, in_row + column * in_step, kSize);
      }
    }
  }
}

void copy_plane(const Plane& plane, std::byte* out, const std::byte* in, int64_t size) {
  const auto& [rows, columns] = plane;
  if (columns.strides[0] != 1 || columns.strides[1] != 1) {
    return with_element_size(size, [&](auto constant) { copy_one_by_one<constant()>(plane, out, in); });
  }
  for (int64_t row = 0; row < rows.size; ++row) {
    std::memcpy(out + row * rows.strides[0] * size, in + row * rows.strides[1] * size, columns.size * size);
  }
}

/// The loop along which the input is contiguous, or else the innermost.
int best_row_axis(const Loops& loops) {
  for (int axis = 0; axis < loops.rank(); ++axis) {
    if (loops.axis(axis).strides[1] == 1) return axis;
  }
  return loops.rank() - 1;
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
  Offsets at = origin;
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

void copy_elements(Loops loops, void* out, const void* in, int64_t element_size, ThreadPool& threads) {
  if (loops.empty()) return;
  Plane plane;
  plane.columns = loops.remove_axis(loops.rank() - 1);
  plane.rows = loops.remove_axis(best_row_axis(loops));
  const Offsets& steps = loops.steps();
  const auto copy_planes = [&](const Offsets& at, int64_t count) {
    for (int64_t index = 0; index < count; ++index) {
      copy_plane(plane, bytes_at(out, (at[0] + index * steps[0]) * element_size),
                 bytes_at(in, (at[1] + index * steps[1]) * element_size), element_size);
    }
  };
  loops.for_each_run(threads, kMaxElements, copy_planes, plane.rows.size * plane.columns.size);
}

void fill_elements(void* out, const void* value, int64_t count, int64_t element_size) {
  if (count == 0) return;
  // Each copy doubles the filled part, until that would no longer stay in the cache.
  const int64_t longest_copy = std::max<int64_t>(8192 / element_size, 1) * element_size;
  const int64_t bytes = count * element_size;
  std::memcpy(out, value, element_size);
  for (int64_t done = element_size; done < bytes;) {
    const int64_t length = std::min({done, bytes - done, longest_copy});
    std::memcpy(bytes_at(out, done), out, length);
    done += length;
  }
}

}  // namespace textlite::operators

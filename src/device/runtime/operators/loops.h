#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <type_traits>

#include "device/base/thread_pool.h"
#include "device/graph/shape.h"

// Strided and broadcasting loops over tensors, and copies along them.

namespace textlite::operators {

/// A number of elements for each operand of a loop. The output comes first.
using Offsets = std::array<int64_t, 4>;

/// Work on fewer elements than this does not pay for waking a thread.
inline constexpr int64_t kElementsPerTask = 1 << 15;

/// Nested loops that step through several tensors at once. Axes along which every operand is contiguous are
/// merged, so that the innermost loop is as long as it can be.
class Loops {
 public:
  struct Axis {
    int64_t size = 1;
    Offsets strides{};
  };
  /// Gets each operand's position, and how many steps of the innermost loop to take from there.
  using Visit = FunctionRef<void(const Offsets& at, int64_t count)>;

  /// Where each operand starts.
  Offsets origin{};

  Loops() = default;
  /// One loop over `count` neighbouring elements.
  explicit Loops(int64_t count) { add_axis(count, {1, 1, 1, 1}); }
  /// Loops over `space`, with a stride of 0 wherever an operand is broadcast.
  Loops(const Shape& space, std::initializer_list<const Shape*> operands);

  /// Adds a loop inside those so far.
  void add_axis(int64_t size, const Offsets& strides);

  int rank() const { return rank_; }
  const Axis& axis(int index) const { return axes_[index]; }
  /// Takes a loop out, for the caller to run. With none left, it gives a loop of one step.
  Axis remove_axis(int index);

  bool empty() const { return count_ == 0; }
  /// The strides of the innermost loop.
  const Offsets& steps() const { return axes_[rank_ > 0 ? rank_ - 1 : 0].strides; }

  /// Visits everything in order, in runs of at most `longest` steps.
  void for_each_run(int64_t longest, Visit visit) const { visit_range(0, count_, longest, visit); }
  /// The same in any order, on several threads. A step stands for `weight` elements of work.
  void for_each_run(ThreadPool& threads, int64_t longest, Visit visit, int64_t weight = 1) const;

 private:
  void visit_range(int64_t first, int64_t end, int64_t longest, Visit visit) const;

  std::array<Axis, 2 * kMaxRank> axes_;  // TILE needs two for each dimension
  int rank_ = 0;
  int64_t count_ = 1;
};

/// The distance between neighbours along each axis of a dense tensor.
std::array<int64_t, kMaxRank> strides_of(const Shape& shape);

inline const std::byte* bytes_at(const void* data, int64_t offset) {
  return static_cast<const std::byte*>(data) + offset;
}
inline std::byte* bytes_at(void* data, int64_t offset) { return static_cast<std::byte*>(data) + offset; }

/// Calls `action` with the size (1, 2, 4 or 8) as a constant, so that a memcpy of it becomes one move.
template <typename Action>
void with_element_size(int64_t size, const Action& action) {
  switch (size) {
    case 1:
      return action(std::integral_constant<int64_t, 1>());
    case 2:
      return action(std::integral_constant<int64_t, 2>());
    case 4:
      return action(std::integral_constant<int64_t, 4>());
    default:
      return action(std::integral_constant<int64_t, 8>());
  }
}

/// Copies an element for each step of `loops`, whose operands are `out` and `in`.
void copy_elements(Loops loops, void* out, const void* in, int64_t element_size, ThreadPool& threads);

/// Here an element may have any size.
void fill_elements(void* out, const void* value, int64_t count, int64_t element_size);

}  // namespace textlite::operators

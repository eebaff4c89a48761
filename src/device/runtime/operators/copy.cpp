#include "device/runtime/operators/copy.h"

#include <algorithm>
#include <cstring>

namespace textlite::operators {
namespace {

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

void copy_elements(Loops loops, void* out, const void* in, int64_t element_size, ThreadPool& threads,
                   CopyStart start) {
  if (loops.empty()) return;
  Plane plane;
  plane.columns = loops.remove_axis(loops.rank() - 1);
  plane.rows = loops.remove_axis(best_row_axis(loops));
  const Offsets& steps = loops.steps();
  const auto copy_planes = [&](const Offsets& at, int64_t count) {
    for (int64_t index = 0; index < count; ++index) {
      copy_plane(plane, bytes_at(out, (start.out + at[0] + index * steps[0]) * element_size),
                 bytes_at(in, (start.in + at[1] + index * steps[1]) * element_size), element_size);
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

#pragma once

#include <cstddef>
#include <type_traits>

#include "device/runtime/operators/loops.h"

// Moving elements needs only their size: 1, 2, 4 or 8 bytes.

namespace textlite::operators {

inline const std::byte* bytes_at(const void* data, int64_t offset) {
  return static_cast<const std::byte*>(data) + offset;
}
inline std::byte* bytes_at(void* data, int64_t offset) { return static_cast<std::byte*>(data) + offset; }

/// Calls `action` with the size as a constant, so that a memcpy of one element becomes one move.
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

/// Where a copy starts in each of its tensors, in elements.
struct CopyStart {
  int64_t out = 0;
  int64_t in = 0;
};

/// Copies an element for each step of `loops`, whose operands are `out` and `in`.
void copy_elements(Loops loops, void* out, const void* in, int64_t element_size, ThreadPool& threads,
                   CopyStart start = {});

/// Here an element may have any size.
void fill_elements(void* out, const void* value, int64_t count, int64_t element_size);

}  // namespace textlite::operators

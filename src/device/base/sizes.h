#pragma once

#include <cstddef>
#include <cstdint>

#include "device/base/error.h"

namespace textlite {

/// The largest block of memory: just under 2 GiB where addresses have 32 bits.
inline constexpr uint64_t kMaxObjectBytes = PTRDIFF_MAX;

/// Sizes that a file or a text decides are worked out in 64 bits, and become a size_t only through this.
inline size_t checked_size(uint64_t size) {
  if (size > kMaxObjectBytes) {
    fail(ErrorCode::TooLarge, "{} MB is more than a {}-bit program can hold; use a smaller model or input",
         size >> 20, 8 * sizeof(size_t));
  }
  return static_cast<size_t>(size);
}

}  // namespace textlite

#pragma once

#include <cstddef>

namespace textlite {

/// Starts to bring the bytes into the cache, and does not wait for them.
inline void prefetch_bytes([[maybe_unused]] const void* first, [[maybe_unused]] size_t count) {
#ifdef __GNUC__
  constexpr size_t kLineBytes = 64;
  for (size_t offset = 0; offset < count; offset += kLineBytes)
    __builtin_prefetch(static_cast<const char*>(first) + offset);
#endif
}

}  // namespace textlite

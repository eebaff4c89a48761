#pragma once

#include "device/base/thread_pool.h"
#include "device/kernels/tiling.h"

namespace textlite {

/// Calls `body(first, count, thread)` for rows of `width` values: once for each thread, if there is enough
/// work.
template <typename Body>
void share_rows(ThreadPool& threads, int64_t rows, int64_t width, Body body) {
  constexpr int64_t kValuesWorthSharing = 1 << 13;
  const int64_t parts = rows * width < kValuesWorthSharing ? 1 : threads.threads();
  threads.for_each(parts, [&](int64_t part, int thread) {
    const int64_t first = kernels::part_start(rows, parts, part);
    body(first, kernels::part_start(rows, parts, part + 1) - first, thread);
  });
}

}  // namespace textlite

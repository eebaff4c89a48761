#pragma once

#include "device/kernels/row_products.h"
#include "device/kernels/vector/lanes.h"

namespace textlite::kernels {

/// V adds `add_products(sums, bytes, shorts)`, which takes two of each for every lane.
template <typename V>
void vector_row_products(const RowProducts& job) {
  constexpr size_t kValues = 2 * Lanes<V>::kCount;
  // The processor's own prefetching stops at the end of each page of a mapped file.
  constexpr uintptr_t kPrefetchBytes = 2048;
  static_assert(2 * kValues <= RowProducts::kStep);
  const auto [rows, count, width, vector, sums] = job;
  for (size_t row = 0; row < count; ++row) {
    const int8_t* bytes = rows + row * width;
    typename V::Int even{};
    typename V::Int odd{};
    for (size_t i = 0; i < width; i += 2 * kValues) {
      // It may lie past the rows, where no pointer may be made.
      const uintptr_t ahead = reinterpret_cast<uintptr_t>(bytes + i) + kPrefetchBytes;
      __builtin_prefetch(reinterpret_cast<const void*>(ahead));  // NOLINT(performance-no-int-to-ptr)
      even = V::add_products(even, bytes + i, vector + i);
      odd = V::add_products(odd, bytes + i + kValues, vector + i + kValues);
    }
    even += odd;
    int32_t sum = 0;
    TEXTLITE_UNROLL
    for (int lane = 0; lane < Lanes<V>::kCount; ++lane) sum += even[lane];
    sums[row] = sum;
  }
}

}  // namespace textlite::kernels

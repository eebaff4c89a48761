#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>

#include "device/base/os.h"

namespace textlite::kernels {

/// One stretch of memory for all of a model's packed weights, in the order that they run. Huge pages then
/// cover small matrices too, and prefetching past the end of one layer fetches the start of the next.
/// A page costs nothing until it is written.
class WeightArena {
 public:
  /// Returns an offset. Every reservation comes before the first call of `data`.
  size_t reserve(uint64_t bytes);
  /// Zeroed at first. Safe to call from any thread.
  uint8_t* data();

 private:
  size_t size_ = 0;
  std::once_flag allocated_;
  LargePages data_;
};

}  // namespace textlite::kernels

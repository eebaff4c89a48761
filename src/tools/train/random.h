#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace textlite::train {

/// SplitMix64. Unlike the standard distributions, it gives the same numbers on every platform.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t next() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }
  /// `limit` is under 2^32.
  size_t below(size_t limit) {
    const uint64_t bits = next();
    return static_cast<size_t>(((bits >> 32) * limit + ((bits & UINT32_MAX) * limit >> 32)) >> 32);
  }
  /// From 0 up to 1.
  float fraction() { return static_cast<float>(next() >> 40) * 0x1p-24F; }
  bool chance(float probability) { return fraction() < probability; }

  template <typename T>
  void shuffle(std::vector<T>& values) {
    for (size_t count = values.size(); count > 1; --count) std::swap(values[count - 1], values[below(count)]);
  }

 private:
  uint64_t state_;
};

}  // namespace textlite::train

#include "device/ngrams/window_hash.h"

#include <cstring>

namespace textlite::ngrams {

void hash_windows(const uint16_t* codes, size_t count, std::span<const uint16_t> factors, int32_t size,
                  int32_t* ids) {
  // Loops of a fixed length become vector code with every compiler.
  constexpr size_t kLanes = kCodePadding - kLongestWindow;
  // Vectors cannot divide. The quotient by this reciprocal is never too large, and is too small by under one
  // part in 2^20. So one step leaves less than twice the size, or two do where the size is small.
  const float reciprocal = (1 - 0x1p-21F) / static_cast<float>(size);
  const auto reduced = [=](int32_t sum) {
    return sum - static_cast<int32_t>(static_cast<float>(sum) * reciprocal) * size;
  };
  for (size_t first = 0; first < count; first += kLanes) {
    int32_t sums[kLanes];
    for (size_t part = 0; part < kLanes; part += kLanes / 2) {
      int32_t own[kLanes / 2] = {};
      const uint16_t* window = codes + first + part;
      for (const uint16_t factor : factors) {
        for (size_t lane = 0; lane < kLanes / 2; ++lane)
          own[lane] += static_cast<int32_t>(uint32_t{window[lane]} * factor);
        ++window;
      }
      std::memcpy(sums + part, own, sizeof own);
    }
    if (size < 4096) {
      for (int32_t& sum : sums) sum = reduced(sum);
    }
    for (int32_t& sum : sums) {
      sum = reduced(sum);
      sum -= sum >= size ? size : 0;
    }
    if (count - first >= kLanes) {
      std::memcpy(ids + first, sums, sizeof sums);
    } else {
      std::memcpy(ids + first, sums, (count - first) * sizeof(int32_t));
    }
  }
}

}  // namespace textlite::ngrams

#include "device/ngrams/window_hash.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace textlite::ngrams {
namespace {

TEST(WindowHash, GivesTheExactRemainderForEverySize) {
  const std::vector<uint16_t> factors = {4095, 4096, 4096, 4096, 4096, 4096, 4096, 4096};
  constexpr size_t kCount = 4001;
  std::mt19937 random(0);
  std::vector<uint16_t> codes(kCount + kCodePadding);
  // Sums near 2^31 are those that floats round most.
  for (size_t i = 0; i < kCount; ++i)
    codes[i] = static_cast<uint16_t>(i % 800 < 400 ? random() : ~(random() % 4));
  for (const int32_t size : {1, 2, 3, 31, 1021, 4093, 4096, 4099, 65'521, 8'388'593, INT32_MAX}) {
    std::vector<int32_t> ids(kCount);
    hash_windows(codes.data(), kCount, factors, size, ids.data());
    for (size_t i = 0; i < kCount; ++i) {
      int64_t sum = 0;
      for (size_t k = 0; k < factors.size(); ++k) sum += int64_t{codes[i + k]} * factors[k];
      ASSERT_EQ(ids[i], sum % size) << "size " << size << ", window " << i;
    }
  }
}

}  // namespace
}  // namespace textlite::ngrams

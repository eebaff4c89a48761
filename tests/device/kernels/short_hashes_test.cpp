#include "device/kernels/short_hashes.h"

#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "device/kernels/isa.h"

namespace textlite::kernels {
namespace {

/// MurmurHash64A of fewer than eight bytes.
uint64_t short_murmur(const char* bytes, int32_t length, uint64_t seed) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, length);
  uint64_t hash = (seed ^ (length * kMurmurMultiplier) ^ word) * kMurmurMultiplier;
  hash = (hash ^ (hash >> kMurmurShift)) * kMurmurMultiplier;
  return hash ^ (hash >> kMurmurShift);
}

TEST(ShortHashes, EqualTheScalarFormula) {
  if (active_isa() != Isa::Avx512) GTEST_SKIP() << "only AVX-512 hashes several windows at a time";
  std::mt19937_64 random(3);
  for (const uint64_t buckets : {1, 2, 3, 5500, 13000, 65536, 999'983, 1'048'575, 1'048'576}) {
    for (int32_t length = 1; length <= ShortHashes::kMaxLength; ++length) {
      std::vector<int32_t> ids(203);
      std::vector<char> text(ids.size() + length - 1 + 8);
      for (char& byte : text) byte = static_cast<char>(random());
      const uint64_t seed = random();
      ASSERT_EQ(hash_some_windows({text.data(), 203, length, seed, buckets}, ids.data()), 200);
      for (int i = 0; i < 200; ++i) ASSERT_EQ(ids[i], 1 + short_murmur(&text[i], length, seed) % buckets);
    }
  }
}

}  // namespace
}  // namespace textlite::kernels

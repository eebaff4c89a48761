#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <random>
#include <vector>

#include "device/base/os.h"
#include "device/kernels/kernel_table.h"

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
  const KernelTable& fastest = supported_kernels().back();
  ASSERT_EQ(fastest.hash_windows != nullptr, cpu_has(CpuFeature::Avx512Vnni));
  if (fastest.hash_windows == nullptr) return;
  std::mt19937_64 random(3);
  for (const uint64_t buckets : {1, 2, 3, 5500, 13000, 65536, 999'983, 1'048'575, 1'048'576}) {
    for (int32_t length = 1; length <= ShortHashes::kMaxLength; ++length) {
      std::vector<int32_t> ids(203);
      std::vector<char> text(ids.size() + length - 1 + 8);
      for (char& byte : text) byte = static_cast<char>(random());
      const uint64_t seed = random();
      ASSERT_EQ(fastest.hash_windows({text.data(), 203, length, seed, buckets}, ids.data()), 200);
      for (int i = 0; i < 200; ++i) ASSERT_EQ(ids[i], 1 + short_murmur(&text[i], length, seed) % buckets);
    }
  }
}

std::vector<float> wave(size_t count, float step) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = std::sin(step * static_cast<float>(i + 1));
  return values;
}

/// Runs each kernel on what the one before left, and returns all that they wrote.
std::vector<std::vector<float>> learn_once(const LearningKernels& kernels, int width) {
  const std::vector<int32_t> ids = {3, 0, 3, 5, 1};
  std::vector<float> table = wave(6 * width, 0.7F);
  std::vector<float> sum(width);
  std::vector<float> means = wave(width, 0.3F);
  std::vector<float> squares(width, 0.5F);
  const ChosenRows rows = {table.data(), width, ids.data(), static_cast<int>(ids.size())};
  kernels.sum_rows(rows, sum.data());
  kernels.add_to_rows(rows, wave(6, 1.1F).data(), sum.data());
  kernels.adam_step({table.data(), means.data(), squares.data(), sum.size() - 1}, sum.data(), 0.1F);
  return {table, sum, means, squares};
}

TEST(Learning, EveryInstructionSetMatchesTheScalarReference) {
  for (const KernelTable& isa : supported_kernels()) {
    for (const int width : {4, 8, 16, 32, 60, 64}) {
      const auto expected = learn_once(scalar_kernels().learning, width);
      const auto actual = learn_once(isa.learning, width);
      for (size_t part = 0; part < expected.size(); ++part) {
        for (size_t i = 0; i < expected[part].size(); ++i) {
          ASSERT_NEAR(actual[part][i], expected[part][i], 1e-5) << isa.name << ", width " << width;
        }
      }
    }
  }
}

}  // namespace

}  // namespace textlite::kernels

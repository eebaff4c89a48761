#include "device/kernels/learning.h"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

namespace textlite::kernels {
namespace {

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
  for (const Isa isa : supported_isas()) {
    for (const int width : {4, 8, 16, 32, 60, 64}) {
      const auto expected = learn_once(learning(Isa::Scalar), width);
      const auto actual = learn_once(learning(isa), width);
      for (size_t part = 0; part < expected.size(); ++part) {
        for (size_t i = 0; i < expected[part].size(); ++i) {
          ASSERT_NEAR(actual[part][i], expected[part][i], 1e-5) << name_of(isa) << ", width " << width;
        }
      }
    }
  }
}

}  // namespace
}  // namespace textlite::kernels

#include "tools/tune/multiplier.h"

#include <gtest/gtest.h>

#include <random>

namespace textlite::tune {
namespace {

using kernels::MatrixView;

/// Small whole numbers, which bfloat16 holds exactly, so that every precision must give the exact sums.
std::vector<float> whole_numbers(int64_t count, std::mt19937& random) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() % 17) - 8;
  return values;
}

TEST(Multiplier, GivesExactSumsForEveryShapeAndLayout) {
  std::mt19937 random(1);
  ThreadPool threads(3);
  for (const Precision precision : {Precision::Float32, fastest_precision()}) {
    Multiplier multiplier(threads, precision);
    for (int trial = 0; trial < 64; ++trial) {
      const auto size = [&] { return static_cast<int64_t>(1 + random() % (random() % 2 == 0 ? 3 : 140)); };
      const int64_t rows = size();
      const int64_t depth = size();
      const int64_t columns = size();
      const auto view = [](const std::vector<float>& values, int64_t height, int64_t width, bool turned) {
        return turned ? MatrixView::row_major(values.data(), width, height).transposed()
                      : MatrixView::row_major(values.data(), height, width);
      };
      const std::vector<float> lefts = whole_numbers(rows * depth, random);
      const std::vector<float> rights = whole_numbers(depth * columns, random);
      const MatrixView left = view(lefts, rows, depth, (trial & 1) != 0);
      const MatrixView right = view(rights, depth, columns, (trial & 2) != 0);
      const bool accumulates = (trial & 4) != 0;
      std::vector<float> out = whole_numbers(rows * columns, random);
      std::vector<float> expected = accumulates ? out : std::vector<float>(out.size());
      for (int64_t i = 0; i < rows * columns; ++i) {
        for (int64_t k = 0; k < depth; ++k) {
          expected[i] += left.data[i / columns * left.row_stride + k * left.column_stride] *
                         right.data[k * right.row_stride + i % columns * right.column_stride];
        }
      }
      multiplier.multiply(left, right, out.data(),
                          accumulates ? kernels::Accumulate::Yes : kernels::Accumulate::No);
      ASSERT_EQ(out, expected) << rows << " x " << depth << " x " << columns << ", trial " << trial;
    }
  }
}

}  // namespace
}  // namespace textlite::tune

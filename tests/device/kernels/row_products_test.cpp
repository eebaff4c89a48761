#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "device/kernels/kernel_table.h"

namespace textlite::kernels {
namespace {

TEST(RowProducts, AreExactAtEveryWidth) {
  constexpr size_t kRows = 5;
  std::mt19937 random(1);
  for (const size_t width : {1, 7, 16, 31, 32, 33, 100, 384}) {
    std::vector<int8_t> rows(kRows * width + RowProducts::kStep);
    for (int8_t& value : rows) value = static_cast<int8_t>(random() % 4 == 0 ? INT8_MIN : random());
    std::vector<int16_t> vector(width + RowProducts::kStep);
    std::vector<int32_t> expected(kRows);
    for (size_t i = 0; i < width; ++i) {
      vector[i] = static_cast<int16_t>(random());
      for (size_t row = 0; row < kRows; ++row) expected[row] += rows[row * width + i] * vector[i];
    }
    for (const KernelTable& isa : supported_kernels()) {
      ASSERT_EQ(isa.row_products == nullptr, std::string_view(isa.name) == "scalar");
      if (isa.row_products == nullptr) continue;
      std::vector<int32_t> sums(kRows);
      isa.row_products({rows.data(), kRows, width, vector.data(), sums.data()});
      EXPECT_EQ(sums, expected) << isa.name << ", width " << width;
    }
  }
}

}  // namespace
}  // namespace textlite::kernels

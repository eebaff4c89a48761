#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "device/base/os.h"
#include "device/kernels/kernel_table.h"

namespace textlite::kernels {

inline void PrintTo(const KernelTable& table, std::ostream* out) { *out << table.name; }

/// A test that runs once for each instruction set that the processor has.
class EachIsa : public testing::TestWithParam<KernelTable> {
 protected:
  std::vector<float> floats(size_t count, float low = -2, float high = 2) {
    std::vector<float> values(count);
    for (float& value : values) value = std::uniform_real_distribution(low, high)(random_);
    return values;
  }
  int integer(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }
  template <typename T>
  std::vector<T> integers(size_t count, int low, int high) {
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<T>(integer(low, high));
    return values;
  }

  static void expect_close(const std::vector<float>& actual, const std::vector<float>& expected,
                           float tolerance) {
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i) {
      if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]))) continue;
      ASSERT_NEAR(actual[i], expected[i], tolerance * (1 + std::abs(expected[i])))
          << "at " << i << " of " << actual.size();
    }
  }

 private:
  std::mt19937 random_{20};
};

inline auto each_isa() {
  request_amx();
  return testing::ValuesIn(supported_kernels().begin(), supported_kernels().end());
}

inline std::string isa_test_name(const testing::TestParamInfo<KernelTable>& info) {
  std::string name(info.param.name);
  std::erase(name, '-');
  return name;
}

}  // namespace textlite::kernels

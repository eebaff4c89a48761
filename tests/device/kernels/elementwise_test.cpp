#include "device/kernels/elementwise.h"

#include <algorithm>
#include <limits>

#include "device/base/half.h"
#include "device/kernels/random_values.h"

namespace textlite::kernels {
namespace {

constexpr size_t kLengths[] = {1, 3, 4, 7, 8, 15, 16, 17, 63, 64, 65, 200};
constexpr float kInfinity = std::numeric_limits<float>::infinity();

class Elementwise : public EachIsa {
 protected:
  /// Runs `action(kernels, out)` on both sides, from the same starting values.
  template <typename Action>
  void compare(const std::vector<float>& start, float tolerance, Action action) {
    std::vector<float> actual = start;
    std::vector<float> expected = start;
    action(GetParam().elementwise, actual.data());
    action(supported_kernels()[0].elementwise, expected.data());
    expect_close(actual, expected, tolerance);
  }

  template <typename T, typename Quantize, typename Dequantize>
  void check_quantization(Quantize quantize, Dequantize dequantize, Affine affine) {
    const ElementwiseKernels& tested = GetParam().elementwise;
    for (const size_t count : kLengths) {
      std::vector<float> in = floats(count, -40, 40);
      in[0] = count % 2 ? 2.5F * affine.scale : kInfinity;
      std::vector<T> actual(count);
      std::vector<T> expected(count);
      (tested.*quantize)(in.data(), affine, actual.data(), count);
      (supported_kernels()[0].elementwise.*quantize)(in.data(), affine, expected.data(), count);
      ASSERT_EQ(actual, expected);
      ASSERT_EQ(actual[0], count % 2 ? 2 + affine.zero_point : std::numeric_limits<T>::max());
      compare(in, 0,
              [&](auto& kernels, float* out) { (kernels.*dequantize)(actual.data(), affine, out, count); });
    }
  }
};

TEST_P(Elementwise, UnaryFunctions) {
  for (int op = 0; op <= static_cast<int>(Unary::Silu); ++op) {
    for (const size_t count : kLengths) {
      SCOPED_TRACE(op);
      compare(floats(count, -12, 12), 2e-6F,
              [&](auto& kernels, float* row) { kernels.unary(static_cast<Unary>(op), row, row, count); });
    }
  }
}

TEST_P(Elementwise, UnaryFunctionsOfExtremeValues) {
  const std::vector<float> in{0, -0.0F, 1e-20F, 100, -100, 1e12F, -1e12F, std::nanf("")};
  for (const Unary op :
       {Unary::Exp, Unary::Tanh, Unary::Logistic, Unary::Gelu, Unary::GeluTanh, Unary::Silu}) {
    SCOPED_TRACE(static_cast<int>(op));
    compare(in, 2e-6F, [&](auto& kernels, float* row) { kernels.unary(op, row, row, in.size()); });
  }
}

TEST_P(Elementwise, BinaryOperationsAreExact) {
  for (int op = 0; op <= static_cast<int>(Binary::SquaredDifference); ++op) {
    for (const Broadcast broadcast : {Broadcast::None, Broadcast::Left, Broadcast::Right}) {
      for (const size_t count : kLengths) {
        const std::vector<float> right = floats(broadcast == Broadcast::Right ? 1 : count);
        compare(floats(count), 0, [&](auto& kernels, float* row) {
          kernels.binary(static_cast<Binary>(op), broadcast, row, right.data(), row, count);
        });
      }
    }
  }
}

TEST_P(Elementwise, SumsAndRanges) {
  for (const size_t count : kLengths) {
    const std::vector<float> a = floats(count);
    const std::vector<float> b = floats(count, 1, 2);
    compare(a, 0, [&](auto& kernels, float* row) { kernels.clamp(row, -1, 0.5F, row, count); });
    compare(a, 1e-6F, [&](auto& kernels, float* row) { kernels.add_scaled(b.data(), 0.3F, row, count); });
    compare(a, 1e-6F,
            [&](auto& kernels, float* row) { kernels.add_product(a.data(), b.data(), row, count); });
    compare({0, 0, kInfinity, -kInfinity}, 1e-5F, [&](auto& kernels, float* results) {
      results[0] = kernels.sum(a.data(), count);
      results[1] = kernels.dot(a.data(), b.data(), count);
      kernels.widen_range(b.data(), count, results[2], results[3]);
    });
  }
}

TEST_P(Elementwise, SoftmaxAndLayerNorm) {
  for (const size_t count : kLengths) {
    std::vector<float> in = floats(count, 20, 30);
    const std::vector<float> scale = floats(count);
    const std::vector<float> shift = floats(count);
    for (const float* offset : {shift.data(), static_cast<const float*>(nullptr)}) {
      constexpr size_t kRows = 6;
      compare(floats(kRows * count, 20, 30), 2e-5F, [&](auto& kernels, float* rows) {
        kernels.layer_norm(rows, scale.data(), offset, 1e-5F, rows, count, kRows);
      });
      compare(floats(kRows * count, 20, 30), 2e-5F, [&](auto& kernels, float* rows) {
        kernels.rms_norm(rows, scale.data(), offset, 1e-5F, rows, count, kRows);
      });
    }
    if (count > 1) in[1] = -kInfinity;
    compare(in, 1e-6F, [&](auto& kernels, float* row) { kernels.softmax(row, 0.7F, row, count); });
  }
}

TEST_P(Elementwise, SumsOfInt8Rows) {
  const int32_t ids[] = {4, 0, 4, 2};
  const std::vector<float> scales = floats(5, 0.001F, 0.01F);
  for (const size_t count : kLengths) {
    std::vector<int8_t> table(5 * count);
    for (int8_t& value : table) value = static_cast<int8_t>(integer(-128, 127));
    compare(floats(count), 1e-5F, [&](auto& kernels, float* sums) {
      kernels.add_int8_rows(table.data(), scales.data(), ids, std::size(ids), sums, count);
    });
  }
}

TEST_P(Elementwise, QuantizationRoundsToEvenAndSaturates) {
  using K = ElementwiseKernels;
  check_quantization<int8_t>(&K::quantize_int8, &K::dequantize_int8, {0.25F, -7});
  check_quantization<uint8_t>(&K::quantize_uint8, &K::dequantize_uint8, {0.25F, 101});
  check_quantization<int16_t>(&K::quantize_int16, &K::dequantize_int16, {0x1p-10F, 0});
}

TEST_P(Elementwise, QuantizedAddRoundsHalvesUpAndSaturates) {
  // Half of each operand, as int8 with zero points of 0, clamped to [-50, 40].
  const QuantizedAdd add{0x80, 1 << 19, 1 << 19, (1 << 19) - (128 << 20), 20, -50, 40, 128};
  for (const size_t count : kLengths) {
    const std::vector<uint8_t> left = integers<uint8_t>(count, 0, 255);
    const std::vector<uint8_t> right = integers<uint8_t>(count, 0, 255);
    std::vector<uint8_t> out(count);
    GetParam().elementwise.quantized_add(add, left.data(), right.data(), out.data(), count);
    for (size_t i = 0; i < count; ++i) {
      const double mean = (static_cast<int8_t>(left[i]) + static_cast<int8_t>(right[i])) / 2.0;
      ASSERT_EQ(static_cast<int8_t>(out[i]), std::clamp(std::ceil(mean), -50.0, 40.0));
    }
  }
}

TEST_P(Elementwise, EveryFloat16WidensAndNarrowsBack) {
  std::vector<uint16_t> halves(1 << 16);
  for (size_t i = 0; i < halves.size(); ++i) halves[i] = static_cast<uint16_t>(i);
  std::vector<float> wide(halves.size());
  GetParam().elementwise.widen_float16(halves.data(), wide.data(), halves.size());
  EXPECT_EQ(wide[0x3C00], 1);
  EXPECT_EQ(wide[0x0001], 0x1p-24F);
  for (size_t i = 0; i < halves.size(); ++i) {
    ASSERT_TRUE(std::isnan(wide[i]) ? (i & 0x7FFF) > 0x7C00 : float_to_float16(wide[i]) == i) << i;
  }
}

TEST(Isa, TheBestSupportedSetIsChosen) {
  // Emulators know which processor they imitate.
  const char* expected = std::getenv("EXPECTED_ISA");
  EXPECT_STREQ(supported_kernels().back().name, expected ? expected : active_kernels().name);
  EXPECT_STREQ(supported_kernels().front().name, "scalar");
}

INSTANTIATE_TEST_SUITE_P(Kernels, Elementwise, each_isa(), isa_test_name);

}  // namespace
}  // namespace textlite::kernels

#include "device/runtime/operators/arithmetic.h"

#include <algorithm>
#include <cmath>

#include "device/base/error.h"

namespace textlite::operators {
namespace {

template <typename T>
struct RowPair {
  kernels::Broadcast broadcast;
  const T* left;
  const T* right;
  T* out;
  size_t count;

  template <typename Function>
  void each(Function function) const {
    const size_t left_step = broadcast == kernels::Broadcast::Left ? 0 : 1;
    const size_t right_step = broadcast == kernels::Broadcast::Right ? 0 : 1;
    for (size_t index = 0, end = count; index < end; ++index) {
      out[index] = static_cast<T>(function(left[index * left_step], right[index * right_step]));
    }
  }
};

template <typename T>
void compare_rows(OpCode code, const RowPair<T> rows) {
  switch (code) {
    case OpCode::Equal:
      return rows.each([](T a, T b) { return a == b; });
    case OpCode::NotEqual:
      return rows.each([](T a, T b) { return a != b; });
    case OpCode::Less:
      return rows.each([](T a, T b) { return a < b; });
    case OpCode::LessEqual:
      return rows.each([](T a, T b) { return a <= b; });
    case OpCode::Greater:
      return rows.each([](T a, T b) { return a > b; });
    case OpCode::GreaterEqual:
      return rows.each([](T a, T b) { return a >= b; });
    default:
      fail(ErrorCode::Unsupported, "{} operands are not supported",
           std::is_integral_v<T> ? "integer" : "real");
  }
}

/// Gives a remainder the divisor's sign.
template <typename T>
T floored_remainder(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

/// Norms square, and GELU's tanh form cubes, with POW.
float real_power(float base, float exponent) {
  if (exponent == 2) return base * base;
  if (exponent == 3) return base * base * base;
  return std::pow(base, exponent);
}

int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0) fail(ErrorCode::BadInput, "an integer has the negative exponent {}", exponent);
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2, base = wrapping_mul(base, base)) {
    if (exponent % 2 == 1) result = wrapping_mul(result, base);
  }
  return result;
}

int64_t integer_quotient(int64_t dividend, int64_t divisor) {
  if (divisor == 0) fail(ErrorCode::BadInput, "an integer is divided by 0");
  return divisor == -1 ? wrapping_sub(0, dividend) : dividend / divisor;
}

int64_t integer_remainder(int64_t dividend, int64_t divisor) {
  return wrapping_sub(dividend, wrapping_mul(integer_quotient(dividend, divisor), divisor));
}

int64_t floored_quotient(int64_t dividend, int64_t divisor) {
  const int64_t remainder = integer_remainder(dividend, divisor);
  return integer_quotient(dividend, divisor) - (floored_remainder(remainder, divisor) != remainder ? 1 : 0);
}

}  // namespace

void combine(OpCode code, kernels::Broadcast broadcast, const float* left, const float* right, float* out,
             size_t count) {
  const RowPair<float> rows{broadcast, left, right, out, count};
  const auto simd = [&](kernels::Binary op) {
    kernels::elementwise().binary(op, broadcast, left, right, out, count);
  };
  switch (code) {
    case OpCode::Add:
      return simd(kernels::Binary::Add);
    case OpCode::Sub:
      return simd(kernels::Binary::Sub);
    case OpCode::Mul:
      return simd(kernels::Binary::Mul);
    case OpCode::Div:
      return simd(kernels::Binary::Div);
    case OpCode::Maximum:
      return simd(kernels::Binary::Maximum);
    case OpCode::Minimum:
      return simd(kernels::Binary::Minimum);
    case OpCode::SquaredDifference:
      return simd(kernels::Binary::SquaredDifference);
    case OpCode::Pow:
      return rows.each(real_power);
    case OpCode::Prelu:
      return rows.each([](float x, float slope) { return x >= 0 ? x : x * slope; });
    case OpCode::FloorDiv:
      return rows.each([](float a, float b) { return std::floor(double{a} / b); });
    case OpCode::FloorMod:
      return rows.each([](float a, float b) { return floored_remainder(std::fmod(a, b), b); });
    default:
      return compare_rows(code, rows);
  }
}

void combine(OpCode code, kernels::Broadcast broadcast, const int64_t* left, const int64_t* right,
             int64_t* out, size_t count) {
  using T = int64_t;
  const RowPair<T> rows{broadcast, left, right, out, count};
  switch (code) {
    case OpCode::Add:
      return rows.each([](T a, T b) { return wrapping_add(a, b); });
    case OpCode::Sub:
      return rows.each([](T a, T b) { return wrapping_sub(a, b); });
    case OpCode::Mul:
      return rows.each([](T a, T b) { return wrapping_mul(a, b); });
    case OpCode::Maximum:
      return rows.each([](T a, T b) { return std::max(a, b); });
    case OpCode::Minimum:
      return rows.each([](T a, T b) { return std::min(a, b); });
    case OpCode::LogicalAnd:
      return rows.each([](T a, T b) { return a != 0 && b != 0; });
    case OpCode::LogicalOr:
      return rows.each([](T a, T b) { return a != 0 || b != 0; });
    case OpCode::SquaredDifference:
      return rows.each([](T a, T b) { return integer_power(wrapping_sub(a, b), 2); });
    case OpCode::Pow:
      return rows.each(integer_power);
    case OpCode::Div:
      return rows.each(integer_quotient);
    case OpCode::FloorDiv:
      return rows.each(floored_quotient);
    case OpCode::FloorMod:
      return rows.each([](T a, T b) { return floored_remainder(integer_remainder(a, b), b); });
    default:
      return compare_rows(code, rows);
  }
}

}  // namespace textlite::operators

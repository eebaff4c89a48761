// The reference: each operation as its definition, for tests and for processors with no vector kernels.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "device/base/half.h"
#include "device/kernels/instruction_sets.h"

namespace textlite::kernels {
namespace {

float apply(Unary op, float x) {
  constexpr float kSqrtTwoOverPi = std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  switch (op) {
    case Unary::Abs:
      return std::abs(x);
    case Unary::Neg:
      return -x;
    case Unary::Square:
      return x * x;
    case Unary::Sqrt:
      return std::sqrt(x);
    case Unary::Rsqrt:
      return 1 / std::sqrt(x);
    case Unary::Exp:
      return std::exp(x);
    case Unary::Tanh:
      return std::tanh(x);
    case Unary::Logistic:
      return 1 / (1 + std::exp(-x));
    case Unary::Gelu:
      return 0.5F * x * std::erfc(-x / std::numbers::sqrt2_v<float>);
    case Unary::GeluTanh:
      return 0.5F * x * (1 + std::tanh(kSqrtTwoOverPi * (x + 0.044715F * x * x * x)));
  }
  return x;
}

float apply(Binary op, float a, float b) {
  switch (op) {
    case Binary::Add:
      return a + b;
    case Binary::Sub:
      return a - b;
    case Binary::Mul:
      return a * b;
    case Binary::Div:
      return a / b;
    case Binary::Maximum:
      return std::max(a, b);
    case Binary::Minimum:
      return std::min(a, b);
    case Binary::SquaredDifference:
      return (a - b) * (a - b);
  }
  return a;
}

void unary(Unary op, const float* in, float* out, size_t count) {
  for (size_t i = 0; i < count; ++i) out[i] = apply(op, in[i]);
}

void binary(Binary op, Broadcast broadcast, const float* left, const float* right, float* out, size_t count) {
  const float one_left = count ? left[0] : 0;
  const float one_right = count ? right[0] : 0;
  for (size_t i = 0; i < count; ++i) {
    out[i] = apply(op, broadcast == Broadcast::Left ? one_left : left[i],
                   broadcast == Broadcast::Right ? one_right : right[i]);
  }
}

void clamp(const float* in, float low, float high, float* out, size_t count) {
  for (size_t i = 0; i < count; ++i) out[i] = std::min(std::max(in[i], low), high);
}

void add_scaled(const float* in, float factor, float* out, size_t count) {
  for (size_t i = 0; i < count; ++i) out[i] += factor * in[i];
}

void add_product(const float* left, const float* right, float* out, size_t count) {
  for (size_t i = 0; i < count; ++i) out[i] += left[i] * right[i];
}

float sum(const float* in, size_t count) {
  double total = 0;
  for (size_t i = 0; i < count; ++i) total += in[i];
  return static_cast<float>(total);
}

float dot(const float* left, const float* right, size_t count) {
  double total = 0;
  for (size_t i = 0; i < count; ++i) total += left[i] * right[i];
  return static_cast<float>(total);
}

void widen_range(const float* in, size_t count, float& low, float& high) {
  for (size_t i = 0; i < count; ++i) {
    low = std::min(low, in[i]);
    high = std::max(high, in[i]);
  }
}

void softmax(const float* in, float beta, float* out, size_t count) {
  float largest = -std::numeric_limits<float>::infinity();
  for (size_t i = 0; i < count; ++i) largest = std::max(largest, in[i]);
  for (size_t i = 0; i < count; ++i) out[i] = std::exp(beta * (in[i] - largest));
  const float total = sum(out, count);
  for (size_t i = 0; i < count; ++i) out[i] /= total;
}

void layer_norm(const float* in, const float* scale, const float* shift, float epsilon, float* out,
                size_t count, size_t rows) {
  for (; rows > 0; --rows, in += count, out += count) {
    const float mean = sum(in, count) / count;
    for (size_t i = 0; i < count; ++i) out[i] = in[i] - mean;
    const float inverse_deviation = 1 / std::sqrt(dot(out, out, count) / count + epsilon);
    for (size_t i = 0; i < count; ++i)
      out[i] = out[i] * inverse_deviation * scale[i] + (shift ? shift[i] : 0);
  }
}

template <typename T>
void quantize(const float* in, Affine affine, T* out, size_t count) {
  const float inverse = 1 / affine.scale;
  for (size_t i = 0; i < count; ++i) {
    const float stored = std::nearbyint(in[i] * inverse) + affine.zero_point;
    // fmax also turns a NaN into the lowest value.
    out[i] = static_cast<T>(
        std::fmin(std::fmax(stored, std::numeric_limits<T>::min()), std::numeric_limits<T>::max()));
  }
}

template <typename T>
void dequantize(const T* in, Affine affine, float* out, size_t count) {
  for (size_t i = 0; i < count; ++i) out[i] = affine.scale * (in[i] - static_cast<float>(affine.zero_point));
}

void widen_float16(const uint16_t* in, float* out, size_t count) {
  for (size_t i = 0; i < count; ++i) out[i] = float16_to_float(in[i]);
}

}  // namespace

const ElementwiseKernels kScalarElementwise{
    unary,      binary,   clamp,    add_scaled, add_product, sum,        dot,        widen_range,  softmax,
    layer_norm, quantize, quantize, quantize,   dequantize,  dequantize, dequantize, widen_float16};

}  // namespace textlite::kernels

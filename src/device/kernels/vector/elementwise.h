#pragma once

#include "device/kernels/elementwise.h"
#include "device/kernels/vector/math.h"

namespace textlite::kernels {

/// ElementwiseKernels over a vector type.
template <typename V>
class VectorElementwise {
 public:
  static constexpr ElementwiseKernels table() {
    return {unary,
            binary,
            clamp,
            add_scaled,
            add_product,
            sum,
            dot,
            widen_range,
            softmax,
            norm<true>,
            norm<false>,
            add_int8_rows,
            quantize<int8_t, -128, 127>,
            quantize<uint8_t, 0, 255>,
            quantize<int16_t, -32768, 32767>,
            dequantize<int8_t>,
            dequantize<uint8_t>,
            dequantize<int16_t>,
            widen_float16,
            quantized_add};
  }

 private:
  using L = Lanes<V>;
  using Math = VectorMath<V>;
  using Float = typename V::Float;

  static constexpr auto kAdd = [](Float a, Float b) { return a + b; };
  // The new value goes first, so that a NaN is passed over.
  static constexpr auto kMax = [](Float best, Float next) { return V::max(next, best); };
  static constexpr auto kMin = [](Float best, Float next) { return V::min(next, best); };

  template <typename Function>
  static TEXTLITE_INLINE void map(const float* in, float* out, size_t count, Function function) {
    L::for_each(
        count, [&](size_t i, size_t lanes) __attribute__((always_inline)) {
          L::store_some(out + i, function(L::load_some(in + i, lanes)), lanes);
        });
  }

  template <typename Function>
  static void map_pair(Broadcast broadcast, const float* left, const float* right, float* out, size_t count,
                       Function function) {
    if (count == 0) return;
    if (broadcast == Broadcast::Left) {
      return map(right, out, count, [&, a = L::splat(*left)](Float b) { return function(a, b); });
    }
    if (broadcast == Broadcast::Right) {
      return map(left, out, count, [&, b = L::splat(*right)](Float a) { return function(a, b); });
    }
    L::for_each(count, [&](size_t i, size_t lanes) {
      L::store_some(out + i, function(L::load_some(left + i, lanes), L::load_some(right + i, lanes)), lanes);
    });
  }

  /// For rows of other types than float, whose last values go through a whole vector on the stack.
  template <typename In, typename Out, typename Convert>
  static TEXTLITE_INLINE void convert(const In* in, Out* out, size_t count, Convert one_vector) {
    size_t i = 0;
    for (; i + L::kCount <= count; i += L::kCount) one_vector(in + i, out + i);
    if (i == count) return;
    In last_in[L::kCount] = {};
    Out last_out[L::kCount];
    __builtin_memcpy(last_in, in + i, (count - i) * sizeof(In));
    one_vector(last_in, last_out);
    __builtin_memcpy(out + i, last_out, (count - i) * sizeof(Out));
  }

  static void unary(Unary op, const float* in, float* out, size_t count) {
    switch (op) {
      case Unary::Abs:
        return map(in, out, count, [](Float x) { return L::abs(x); });
      case Unary::Neg:
        return map(in, out, count, [](Float x) { return -x; });
      case Unary::Square:
        return map(in, out, count, [](Float x) { return x * x; });
      case Unary::Sqrt:
        return map(in, out, count, [](Float x) { return V::sqrt(x); });
      case Unary::Rsqrt:
        return map(in, out, count, [](Float x) { return 1 / V::sqrt(x); });
      case Unary::Exp:
        return map(in, out, count, [](Float x) { return Math::exp(x); });
      case Unary::Tanh:
        return map(in, out, count, [](Float x) { return Math::tanh(x); });
      case Unary::Logistic:
        return map(in, out, count, [](Float x) { return Math::logistic(x); });
      case Unary::Gelu:
        return map(in, out, count, Math::gelu_function());
      case Unary::GeluTanh:
        return map(in, out, count, [](Float x) { return Math::gelu_tanh(x); });
      case Unary::Silu:
        return map(in, out, count, [](Float x) { return Math::silu(x); });
    }
  }

  static void binary(Binary op, Broadcast broadcast, const float* left, const float* right, float* out,
                     size_t count) {
    const auto run = [&](auto function) { map_pair(broadcast, left, right, out, count, function); };
    switch (op) {
      case Binary::Add:
        return run(kAdd);
      case Binary::Sub:
        return run([](Float a, Float b) { return a - b; });
      case Binary::Mul:
        return run([](Float a, Float b) { return a * b; });
      case Binary::Div:
        return run([](Float a, Float b) { return a / b; });
      case Binary::Maximum:
        return run(kMax);
      case Binary::Minimum:
        return run(kMin);
      case Binary::SquaredDifference:
        return run([](Float a, Float b) { return (a - b) * (a - b); });
    }
  }

  static void clamp(const float* in, float low, float high, float* out, size_t count) {
    map(in, out, count, [&](Float x) { return V::min(L::splat(high), V::max(L::splat(low), x)); });
  }

  static void add_scaled(const float* in, float factor, float* out, size_t count) {
    map_pair(Broadcast::None, in, out, out, count, [factors = L::splat(factor)](Float x, Float total) {
      return V::multiply_add(x, factors, total);
    });
  }

  static void add_product(const float* left, const float* right, float* out, size_t count) {
    L::for_each(count, [&](size_t i, size_t lanes) {
      const Float total = V::multiply_add(L::load_some(left + i, lanes), L::load_some(right + i, lanes),
                                          L::load_some(out + i, lanes));
      L::store_some(out + i, total, lanes);
    });
  }

  /// Reads the row's vectors, with `fill` past its end.
  static TEXTLITE_INLINE auto reader(const float* in, float fill) {
    return [=](size_t i, size_t lanes) { return L::load_some(in + i, lanes, fill); };
  }

  static float sum(const float* in, size_t count) { return V::sum(L::fold(count, 0, reader(in, 0), kAdd)); }

  static float dot(const float* left, const float* right, size_t count) {
    const auto product = [&](size_t i, size_t lanes) {
      return L::load_some(left + i, lanes) * L::load_some(right + i, lanes);
    };
    return V::sum(L::fold(count, 0, product, kAdd));
  }

  static void widen_range(const float* in, size_t count, float& low, float& high) {
    Float lows[2] = {L::splat(low), L::splat(low)};
    Float highs[2] = {L::splat(high), L::splat(high)};
    size_t i = 0;
    for (; i + 2 * L::kCount <= count; i += 2 * L::kCount) {
      TEXTLITE_UNROLL
      for (int chain = 0; chain < 2; ++chain) {
        const Float values = L::load(in + i + chain * L::kCount);
        lows[chain] = kMin(lows[chain], values);
        highs[chain] = kMax(highs[chain], values);
      }
    }
    for (; i < count; i += L::kCount) {
      lows[0] = kMin(lows[0], L::load_some(in + i, count - i, low));
      highs[0] = kMax(highs[0], L::load_some(in + i, count - i, high));
    }
    low = -V::largest(-kMin(lows[0], lows[1]));
    high = V::largest(kMax(highs[0], highs[1]));
  }

  static void softmax(const float* in, float beta, float* out, size_t count) {
    const float largest = V::largest(L::fold(count, -L::kInfinity, reader(in, -L::kInfinity), kMax));
    const float factor = beta * Math::kLog2E;
    Float totals{};
    L::for_each(
        count, [&](size_t i, size_t lanes) __attribute__((always_inline)) {
          Float powers = Math::exp2((L::load_some(in + i, lanes) - largest) * factor);
          L::store_some(out + i, powers, lanes);
          if (lanes < L::kCount) powers = V::kLaneIndexes < static_cast<int>(lanes) ? powers : Float{};
          totals += powers;
        });
    map(out, out, count, [inverse = 1 / V::sum(totals)](Float x) { return x * inverse; });
  }

  static TEXTLITE_INLINE float variance_of(const float* in, size_t count, float mean) {
    const auto squared_deviation = [&](size_t i, size_t lanes) {
      const Float deviation = L::load_some(in + i, lanes, mean) - mean;
      return deviation * deviation;
    };
    return V::sum(L::fold(count, 0, squared_deviation, kAdd)) / count;
  }

  /// Each pass covers a few rows, so that no row waits for its own mean or deviation.
  __attribute__((noinline)) static void normalize(const float* in, const float* scale, const float* shift,
                                                  float epsilon, float* out, size_t count, size_t rows,
                                                  bool centres) {
    constexpr size_t kGroup = 4;
    for (size_t first = 0; first < rows; first += kGroup) {
      const size_t group = rows - first < kGroup ? rows - first : kGroup;
      float means[kGroup];
      Float inverse_deviations[kGroup];
      for (size_t row = 0; row < group; ++row)
        means[row] = centres ? sum(in + row * count, count) / count : 0;
      for (size_t row = 0; row < group; ++row) {
        const float variance = variance_of(in + row * count, count, means[row]);
        inverse_deviations[row] = 1 / V::sqrt(L::splat(variance + epsilon));
      }
      for (size_t row = 0; row < group; ++row, in += count, out += count) {
        const Float mean = L::splat(means[row]);
        const Float inverse_deviation = inverse_deviations[row];
        L::for_each(
            count, [=](size_t i, size_t lanes) __attribute__((always_inline)) {
              const Float normalized = (L::load_some(in + i, lanes) - mean) * inverse_deviation;
              const Float offset = shift ? L::load_some(shift + i, lanes) : Float{};
              L::store_some(out + i, V::multiply_add(normalized, L::load_some(scale + i, lanes), offset),
                            lanes);
            });
      }
    }
  }

  template <bool kCentres>
  static void norm(const float* in, const float* scale, const float* shift, float epsilon, float* out,
                   size_t count, size_t rows) {
    normalize(in, scale, shift, epsilon, out, count, rows, kCentres);
  }

  static void add_int8_rows(const int8_t* table, const float* scales, const int32_t* ids, size_t id_count,
                            float* out, size_t count) {
    constexpr size_t kVectors = 4;
    size_t column = 0;
    for (; column + kVectors * L::kCount <= count; column += kVectors * L::kCount) {
      Float sums[kVectors];
      TEXTLITE_UNROLL
      for (size_t i = 0; i < kVectors; ++i) sums[i] = L::load(out + column + i * L::kCount);
      for (const int32_t* id = ids; id != ids + id_count; ++id) {
        const int8_t* const row = table + *id * count + column;
        const Float scale = L::splat(scales[*id]);
        TEXTLITE_UNROLL
        for (size_t i = 0; i < kVectors; ++i)
          sums[i] = V::multiply_add(L::to_float(V::load_wide(row + i * L::kCount)), scale, sums[i]);
      }
      TEXTLITE_UNROLL
      for (size_t i = 0; i < kVectors; ++i) L::store(out + column + i * L::kCount, sums[i]);
    }
    for (const int32_t* id = ids; column < count && id != ids + id_count; ++id) {
      float rest[kVectors * L::kCount];
      dequantize(table + *id * count + column, {}, rest, count - column);
      add_scaled(rest, scales[*id], out + column, count - column);
    }
  }

  template <typename T, int kLowest, int kHighest>
  static void quantize(const float* in, Affine affine, T* out, size_t count) {
    const float inverse = 1 / affine.scale;
    const Float lowest = L::splat(kLowest - static_cast<float>(affine.zero_point));
    const Float highest = L::splat(kHighest - static_cast<float>(affine.zero_point));
    const auto steps = [=](const float* from) __attribute__((always_inline)) {
      return V::round(V::min(V::max(L::load(from) * inverse, lowest), highest)) + affine.zero_point;
    };
    size_t i = 0;
    if constexpr (requires(typename V::Int x) { V::store_four_narrow(out, x, x, x, x); }) {
      for (; i + 4 * L::kCount <= count; i += 4 * L::kCount) {
        V::store_four_narrow(out + i, steps(in + i), steps(in + i + L::kCount), steps(in + i + 2 * L::kCount),
                             steps(in + i + 3 * L::kCount));
      }
    }
    convert(in + i, out + i, count - i, [&](const float* from, T* to) { V::store_narrow(to, steps(from)); });
  }

  template <typename T>
  static void dequantize(const T* in, Affine affine, float* out, size_t count) {
    convert(in, out, count, [&](const T* from, float* to) {
      L::store(to, (L::to_float(V::load_wide(from)) - static_cast<float>(affine.zero_point)) * affine.scale);
    });
  }

  static void widen_float16(const uint16_t* in, float* out, size_t count) {
    convert(in, out, count, [](const uint16_t* from, float* to) { L::store(to, V::load_float16(from)); });
  }

  static void quantized_add(const QuantizedAdd& given, const uint8_t* left, const uint8_t* right,
                            uint8_t* out, size_t count) {
    const QuantizedAdd add = given;  // a copy, which the stores cannot change
    // For a vector or for one value.
    const auto result = [&](auto a, auto b) __attribute__((always_inline)) {
      auto steps =
          (add.bias + (a ^ add.sign_flip) * add.left_factor + (b ^ add.sign_flip) * add.right_factor) >>
          add.shift;
      steps = steps < add.low ? add.low : steps;
      steps = steps > add.high ? add.high : steps;
      return (steps + add.zero_point) ^ add.sign_flip;
    };
    size_t i = 0;
    for (; i + L::kCount <= count; i += L::kCount) {
      V::store_narrow(out + i, result(V::load_wide(left + i), V::load_wide(right + i)));
    }
    for (; i < count; ++i) out[i] = result(left[i], right[i]);
  }
};

}  // namespace textlite::kernels

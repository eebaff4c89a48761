#pragma once

#include "device/kernels/vector/lanes.h"

namespace textlite::kernels {

/// gelu(x) = max(x, 0) - dip(|x|), and the dip is a cubic within 5e-7 around each multiple of 1 / kPerUnit.
/// For instruction sets that can look coefficients up in registers.
struct GeluPieces {
  static constexpr int kCount = 32;
  static constexpr int kTerms = 4;
  static constexpr float kPerUnit = 5.5F;

  /// By power of |x|. The last piece is zero.
  alignas(64) float coefficients[kTerms][kCount];
};

const GeluPieces& gelu_pieces();

/// Transcendental functions by minimax polynomials, each within about 1e-6.
template <typename V>
struct VectorMath {
  using L = Lanes<V>;
  using Float = typename V::Float;
  using Int = typename V::Int;
  static constexpr float kLog2E = 1.44269504F;
  /// Adding it leaves the nearest integer in the lowest bits.
  static constexpr float kRounder = 0x1.8p23F;

  /// To the nearest integer, for values below 2^22, where a conversion that rounds is slow or missing.
  static TEXTLITE_INLINE Int round_small(Float x) {
    return reinterpret_cast<Int>(x + kRounder) - reinterpret_cast<Int>(L::splat(kRounder));
  }

  /// From the low half of each lane. It does no arithmetic on subnormal floats, which is slow on many
  /// processors, and gives zero on some.
  static TEXTLITE_INLINE Float widen_float16(Int halves) {
    const Int magnitude = halves & 0x7FFF;
    const Float normal = reinterpret_cast<Float>((magnitude << 13) + (224 << 23)) * 0x1p-112F;
    const Float subnormal = reinterpret_cast<Float>(magnitude | 126 << 23) - 0.5F;
    const Int sign = (halves ^ magnitude) << 16;
    return reinterpret_cast<Float>(reinterpret_cast<Int>(magnitude < 0x400 ? subnormal : normal) | sign);
  }

  /// A function is a long chain of steps, each waiting for the last, and a processor looks only a few chains
  /// ahead. Taking each step for several vectors before the next one keeps it busy.
  template <int kCount>
  struct Several {
    Float at[kCount];
  };

  /// Applies a step to one vector or to Several.
  template <typename Value, typename Step>
  static TEXTLITE_INLINE Value each(Value first, Value second, Step step) {
    if constexpr (requires { first.at; }) {
      TEXTLITE_UNROLL
      for (size_t i = 0; i < sizeof(Value) / sizeof(Float); ++i)
        first.at[i] = step(first.at[i], second.at[i]);
      return first;
    } else {
      return step(first, second);
    }
  }
  template <typename Value, typename Step>
  static TEXTLITE_INLINE Value each(Value x, Step step) {
    return each(
        x, x, [&](Float at, Float) __attribute__((always_inline)) { return step(at); });
  }

  static TEXTLITE_INLINE Float multiply_add(Float a, Float b, Float c) { return V::multiply_add(a, b, c); }
  template <int kCount>
  static TEXTLITE_INLINE Several<kCount> multiply_add(Several<kCount> a, Several<kCount> b,
                                                      Several<kCount> c) {
    TEXTLITE_UNROLL
    for (int i = 0; i < kCount; ++i) a.at[i] = V::multiply_add(a.at[i], b.at[i], c.at[i]);
    return a;
  }

  /// Horner's rule, lowest power first.
  template <typename Value, typename... Higher>
  static TEXTLITE_INLINE Value polynomial(Value x, float lowest, Higher... higher) {
    if constexpr (sizeof...(higher) == 0) {
      return each(x, [=](Float) { return L::splat(lowest); });
    } else {
      return each(polynomial(x, higher...), x,
                  [=](Float rest, Float at) { return V::multiply_add(rest, at, L::splat(lowest)); });
    }
  }

  /// 2^x for x from -125 to 128: a polynomial for the fraction, and the whole part added to the exponent.
  template <typename Value>
  static TEXTLITE_INLINE Value exp2_in_range(Value x) {
    const Value shifted = each(x, [](Float at) { return at + kRounder; });
    const Value fraction = each(x, shifted, [](Float at, Float whole) { return at - (whole - kRounder); });
    const Value power =
        polynomial(fraction, 1.0F, 0.693146978F, 0.24022242F, 0.0555073376F, 0.00967151798F, 0.00132647423F);
    return add_to_exponent(power, shifted);
  }

  /// `shifted` is an integer plus kRounder.
  template <typename Value>
  static TEXTLITE_INLINE Value add_to_exponent(Value x, Value shifted) {
    return each(x, shifted, [](Float part, Float whole) {
      using Unsigned = typename V::Unsigned;
      return reinterpret_cast<Float>(reinterpret_cast<Unsigned>(part) +
                                     (reinterpret_cast<Unsigned>(whole) << 23));
    });
  }

  /// Gives 0 well above the subnormal numbers, which are slow on many processors.
  static TEXTLITE_INLINE Float exp2(Float x) {
    const Float result = exp2_in_range(V::min(L::splat(128), x));
    return x < -100 ? Float{} : result;
  }

  static TEXTLITE_INLINE Float exp(Float x) { return exp2(x * kLog2E); }
  template <typename Value>
  static TEXTLITE_INLINE Value exp_of_negative(Value x) {
    const Value powers = exp2_in_range(each(x, [](Float at) { return at * kLog2E; }));
    return each(x, powers, [](Float at, Float power) { return at < -70 ? Float{} : power; });
  }
  static TEXTLITE_INLINE Float logistic(Float x) { return 1 / (1 + exp2(x * -kLog2E)); }
  static TEXTLITE_INLINE Float silu(Float x) { return x / (1 + exp2(x * -kLog2E)); }
  static TEXTLITE_INLINE Float tanh(Float x) { return 1 - 2 / (1 + exp2(x * (2 * kLog2E))); }

  /// gelu(x) = max(x, 0) - |x| * P(N > |x|), and the logarithm of that normal tail is nearly a polynomial.
  static TEXTLITE_INLINE Float gelu(Float x) {
    const Float distance = V::min(L::splat(8), L::abs(x));
    const Float log2_tail = polynomial(distance, -1.0F, -1.15101046F, -0.459565044F, -0.0521785933F,
                                       0.00721210885F, -0.000490039452F);
    return V::multiply_add(-distance, exp2_in_range(log2_tail), V::max(Float{}, x));
  }

  /// The quickest GELU that the instruction set has, as a function to call in a loop.
  static TEXTLITE_INLINE auto gelu_function() {
    if constexpr (2 * L::kCount == GeluPieces::kCount) {
      Float table[GeluPieces::kTerms][2];
      const GeluPieces& fitted = gelu_pieces();
      TEXTLITE_UNROLL
      for (int i = 0; i < 2 * GeluPieces::kTerms; ++i)
        table[i / 2][i % 2] = L::load(&fitted.coefficients[i / 2][i % 2 * L::kCount]);
      return [=](auto x) __attribute__((always_inline)) {
        const auto distance = each(x, [](Float at) {
          return V::min(L::splat((GeluPieces::kCount - 1) / GeluPieces::kPerUnit), L::abs(at));
        });
        const auto pieces = each(distance, [](Float at) {
          return V::multiply_add(at, L::splat(GeluPieces::kPerUnit), L::splat(kRounder));
        });
        const auto coefficients = [&](int term) __attribute__((always_inline)) {
          return each(pieces,
                      [&](Float piece) { return V::look_up(table[term], reinterpret_cast<Int>(piece)); });
        };
        auto dip = coefficients(GeluPieces::kTerms - 1);
        TEXTLITE_UNROLL
        for (int term = GeluPieces::kTerms - 2; term >= 0; --term) {
          dip = multiply_add(dip, distance, coefficients(term));
        }
        return each(x, dip, [](Float at, Float less) { return V::max(Float{}, at) - less; });
      };
    } else {
      return [](auto x) __attribute__((always_inline)) { return each(x, gelu); };
    }
  }

  /// (1 + tanh(y)) / 2 is logistic(2 y).
  static TEXTLITE_INLINE Float gelu_tanh(Float x) {
    constexpr float kFactor = -2 * 0.797884561F * kLog2E;
    return x / (1 + exp2(x * polynomial(x * x, kFactor, kFactor * 0.044715F)));
  }
};

}  // namespace textlite::kernels

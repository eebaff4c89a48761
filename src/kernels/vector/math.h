#pragma once

#include "kernels/gelu_pieces.h"
#include "kernels/vector/lanes.h"

namespace textlite::kernels {

/// Transcendental functions by minimax polynomials, each within about 1e-6.
template <typename V>
struct VectorMath {
  using L = Lanes<V>;
  using Float = typename V::Float;
  using Int = typename V::Int;
  static constexpr float kLog2E = 1.44269504F;
  /// Adding it leaves the nearest integer in the lowest bits.
  static constexpr float kRounder = 0x1.8p23F;

  /// Horner's rule, lowest power first.
  template <typename... Higher>
  static TEXTLITE_INLINE Float polynomial(Float x, float lowest, Higher... higher) {
    if constexpr (sizeof...(higher) == 0) {
      return L::splat(lowest);
    } else {
      return V::multiply_add(polynomial(x, higher...), x, L::splat(lowest));
    }
  }

  /// 2^x for x from -125 to 128: a polynomial for the fraction, and the whole part added to the exponent.
  static TEXTLITE_INLINE Float exp2_in_range(Float x) {
    const Float shifted = x + kRounder;
    const Float fraction = x - (shifted - kRounder);
    const Float power =
        polynomial(fraction, 1.0F, 0.693146978F, 0.24022242F, 0.0555073376F, 0.00967151798F, 0.00132647423F);
    using Unsigned = typename V::Unsigned;
    return reinterpret_cast<Float>(reinterpret_cast<Unsigned>(power) +
                                   (reinterpret_cast<Unsigned>(shifted) << 23));
  }

  /// Gives 0 well above the subnormal numbers, which are slow on many processors.
  static TEXTLITE_INLINE Float exp2(Float x) {
    const Float result = exp2_in_range(V::min(L::splat(128), x));
    return x < -100 ? Float{} : result;
  }

  static TEXTLITE_INLINE Float exp(Float x) { return exp2(x * kLog2E); }
  static TEXTLITE_INLINE Float exp_of_negative(Float x) {
    return x < -70 ? Float{} : exp2_in_range(x * kLog2E);
  }
  static TEXTLITE_INLINE Float logistic(Float x) { return 1 / (1 + exp2(x * -kLog2E)); }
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
      const GeluPieces& pieces = gelu_pieces();
      TEXTLITE_UNROLL
      for (int i = 0; i < 2 * GeluPieces::kTerms; ++i)
        table[i / 2][i % 2] = L::load(&pieces.coefficients[i / 2][i % 2 * L::kCount]);
      return [=](Float x) __attribute__((always_inline)) {
        const Float place = V::min(L::splat(GeluPieces::kCount - 1), L::abs(x) * GeluPieces::kPerUnit);
        const Float rounded = place + kRounder;
        const Float offset = place - (rounded - kRounder);
        Float dip = V::look_up(table[GeluPieces::kTerms - 1], reinterpret_cast<Int>(rounded));
        TEXTLITE_UNROLL
        for (int term = GeluPieces::kTerms - 2; term >= 0; --term) {
          dip = V::multiply_add(dip, offset, V::look_up(table[term], reinterpret_cast<Int>(rounded)));
        }
        return V::max(Float{}, x) - dip;
      };
    } else {
      return [](Float x) __attribute__((always_inline)) { return gelu(x); };
    }
  }

  /// (1 + tanh(y)) / 2 is logistic(2 y).
  static TEXTLITE_INLINE Float gelu_tanh(Float x) {
    constexpr float kFactor = -2 * 0.797884561F * kLog2E;
    return x / (1 + exp2(x * polynomial(x * x, kFactor, kFactor * 0.044715F)));
  }
};

}  // namespace textlite::kernels

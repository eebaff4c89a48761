#pragma once

#include "device/kernels/rounded_attention.h"
#include "device/kernels/vector/math.h"
#include "device/kernels/vector/transpose.h"

namespace textlite::kernels {

/// out = scale * left x panel, for up to kRoundedQueries rows. Each float of the operands stands for a pair
/// of 16-bit values along the depth. A panel is two vectors wide, and `pairs` is a multiple of one.
struct RoundedProduct {
  const float* left = nullptr;
  size_t left_stride = 0;
  int rows = 0;
  const float* panel = nullptr;
  int pairs = 0;
  float scale = 1;
  float* out = nullptr;
  size_t out_stride = 0;
};

/// RoundedAttentionKernels over a `Format`, which gives `pair(low, high, factor)` and
/// `multiply(RoundedProduct)`. Only if `Format::kIsInteger` do they apply the factor and the scale.
///
/// The order along a product's depth is free. So a value is paired with the one a whole vector further on,
/// which needs no shuffle.
template <typename V, typename Format>
class VectorRoundedAttention {
 public:
  static constexpr RoundedAttentionKernels table() {
    return {store_keys, store_values, score, exponentiate, add_values};
  }

 private:
  using L = Lanes<V>;
  using Math = VectorMath<V>;
  using Float = typename V::Float;
  using Int = typename V::Int;
  static constexpr int kLanes = L::kCount;
  static constexpr int kPanel = 2 * kLanes;

  // The largest integers of each kind, with which no sum of products passes 2^31.
  static constexpr float kLargestValue = 1023;
  static TEXTLITE_INLINE float largest_weight(int keys) { return keys > 64 ? 0x1p21F / keys : 32767; }
  static TEXTLITE_INLINE float largest_key(int size) { return V::sqrt(L::splat(0x1p30F / (size + 1)))[0]; }

  static constexpr int pairs_for(int values) { return (values + kPanel - 1) / kPanel * kLanes; }

  /// Zeros past the last row and column.
  static TEXTLITE_INLINE Float load_at(const FloatRows& matrix, int row, int column) {
    if (row >= matrix.rows || column >= matrix.columns) return Float{};
    return L::load_some(matrix.data + row * matrix.stride + column, matrix.columns - column);
  }

  /// For each lane, the largest magnitude in every `step`th vector from `first` on, and never 0. As an
  /// integer, NaN is the largest, so it reaches the result.
  static TEXTLITE_INLINE Int magnitudes(const FloatRows& matrix, int first, int step) {
    auto largest = reinterpret_cast<Int>(L::splat(1e-18F));
    for (int column = first; column < matrix.columns; column += step) {
      for (int row = 0; row < matrix.rows; ++row) {
        const auto next = reinterpret_cast<Int>(L::abs(load_at(matrix, row, column)));
        largest = next > largest ? next : largest;
      }
    }
    return largest;
  }

  /// What one integer stands for, in queries or keys.
  static float step_of(const FloatRows& matrix) {
    if constexpr (!Format::kIsInteger) return 1;
    const auto largest = reinterpret_cast<Float>(magnitudes(matrix, 0, kLanes));
    return (V::largest(largest) + V::sum(largest * 0)) / largest_key(matrix.columns);
  }

  static void store_keys(const FloatRows& given, float* to) {
    const FloatRows keys = given;  // a copy, which the stores cannot change
    *to = step_of(keys);
    const Float factor = L::splat(1 / *to);
    const int pairs = pairs_for(keys.columns);
    for (int key = 0; key < 2 * pairs_for(keys.rows); key += kLanes) {
      float* out = to + kLanes + key / kPanel * pairs * kPanel + key % kPanel;
      for (int column = 0; column < keys.columns; column += kPanel) {
        Float square[kLanes];
        TEXTLITE_UNROLL
        for (int i = 0; i < kLanes; ++i) {
          // A column that stands for no key may hold any other.
          const int row = key + i < keys.rows ? key + i : 0;
          square[i] = Format::pair(load_at(keys, row, column), load_at(keys, row, column + kLanes), factor);
        }
        VectorTranspose<V>::square(square);
        TEXTLITE_UNROLL
        for (int i = 0; i < kLanes; ++i, out += kPanel) L::store(out, square[i]);
      }
    }
  }

  /// Each column has a step of its own.
  static void store_values(const FloatRows& given, float* to) {
    const FloatRows values = given;
    const int width = 2 * pairs_for(values.columns);
    const int pairs = pairs_for(values.rows);
    for (int column = 0; column < width; column += kLanes) {
      Float steps = L::splat(1);
      if constexpr (Format::kIsInteger)
        steps = reinterpret_cast<Float>(magnitudes(values, column, width)) * (1 / kLargestValue);
      L::store(to + column, steps);
      const Float factors = 1 / steps;
      float* out = to + width + column / kPanel * pairs * kPanel + column % kPanel;
      for (int first = 0; first < values.rows; first += kPanel) {
        for (int row = first; row < first + kLanes; ++row, out += kPanel) {
          L::store(out, Format::pair(load_at(values, row, column), load_at(values, row + kLanes, column),
                                     factors));
        }
      }
    }
  }

  static void score(const FloatRows& given, float scale, const float* stored_keys, const ScoreBand& band,
                    float* work) {
    const FloatRows queries = given;
    const float step = step_of(queries);
    const Float factor = L::splat(1 / step);
    const float before = Format::kIsInteger ? 1 : scale;
    const int pairs = pairs_for(queries.columns);
    for (int column = 0; column < queries.columns; column += kPanel) {
      for (int row = 0; row < queries.rows; ++row) {
        L::store(work + row * pairs + column / 2,
                 Format::pair(load_at(queries, row, column) * before,
                              load_at(queries, row, column + kLanes) * before, factor));
      }
    }
    for (int key = 0; key < band.keys; key += kPanel) {
      Format::multiply({work, static_cast<size_t>(pairs), queries.rows,
                        stored_keys + kLanes + (band.first_key + key) * pairs, pairs,
                        scale * step * *stored_keys, band.data + key, band.stride});
    }
  }

  /// exp(x) for x up to 0, within 1.1e-4 of its value or below 1e-30.
  template <typename Value>
  static TEXTLITE_INLINE Value rough_exp(Value x) {
    const Float log2_e = L::splat(Math::kLog2E);
    x = Math::each(x, [](Float at) { return V::max(L::splat(-70), at); });
    const Value shifted =
        Math::each(x, [=](Float at) { return V::multiply_add(at, log2_e, L::splat(Math::kRounder)); });
    const Value fraction = Math::each(x, shifted, [=](Float at, Float whole) {
      return V::multiply_add(at, log2_e, Math::kRounder - whole);
    });
    return Math::add_to_exponent(Math::polynomial(fraction, 1.0F, 0.69328293F, 0.24221097F, 0.05500893F),
                                 shifted);
  }

  template <int kRows>
  static TEXTLITE_INLINE void exponentiate_some(float* scores, size_t stride, int width, Float factor,
                                                const float* maxima, float* sums) {
    Float totals[kRows];
    Float largest[kRows];
    TEXTLITE_UNROLL
    for (int row = 0; row < kRows; ++row) totals[row] = Float{}, largest[row] = L::splat(maxima[row]);
    for (int key = 0; key < width; key += kPanel) {
      typename Math::template Several<2 * kRows> powers;
      TEXTLITE_UNROLL
      for (int i = 0; i < 2 * kRows; ++i)
        powers.at[i] = L::load(scores + i / 2 * stride + key + i % 2 * kLanes) - largest[i / 2];
      powers = rough_exp(powers);
      TEXTLITE_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const Float low = powers.at[2 * row];
        const Float high = powers.at[2 * row + 1];
        totals[row] += low + high;
        L::store(scores + row * stride + key / 2, Format::pair(low, high, factor));
      }
    }
    TEXTLITE_UNROLL
    for (int row = 0; row < kRows; ++row) sums[row] = V::sum(totals[row]);
  }

  static void exponentiate(const ScoreBand& given, float* maxima, float* sums) {
    const ScoreBand band = given;
    const int width = 2 * pairs_for(band.keys);
    const int last = width - kPanel;
    const Float none = L::splat(-L::kInfinity);
    for (int row = 0; row < band.queries; ++row) {
      float* const scores = band.data + row * band.stride;
      Float best[2];
      TEXTLITE_UNROLL
      for (int half = 0; half < 2; ++half) {
        const int key = last + half * kLanes;
        const Float tail = V::kLaneIndexes < band.keys - key ? L::load(scores + key) : none;
        L::store(scores + key, tail);
        best[half] = V::max(tail, L::splat(-__FLT_MAX__));
      }
      for (int key = 0; key < last; key += kPanel) {
        best[0] = V::max(L::load(scores + key), best[0]);
        best[1] = V::max(L::load(scores + key + kLanes), best[1]);
      }
      maxima[row] = V::largest(V::max(best[0], best[1]));
    }
    constexpr int kRows = kLanes == 16 ? 3 : 2;  // as many chains as there are registers for
    const Float factor = L::splat(largest_weight(band.keys));
    int row = 0;
    for (; row + kRows <= band.queries; row += kRows)
      exponentiate_some<kRows>(band.data + row * band.stride, band.stride, width, factor, maxima + row,
                               sums + row);
    for (; row < band.queries; ++row)
      exponentiate_some<1>(band.data + row * band.stride, band.stride, width, factor, maxima + row,
                           sums + row);
  }

  static void add_values(const ScoreBand& weights, const WeightedValues& given) {
    const WeightedValues job = given;
    const float* const panels = job.stored + 2 * pairs_for(job.columns) + weights.first_key * kLanes;
    for (int first = 0; first < job.columns; first += kPanel) {
      for (int i = 0; i < 2 * weights.queries; ++i)
        __builtin_prefetch(job.out + i / 2 * job.out_stride + first + i % 2 * kLanes, 1);
      alignas(64) float sums[kRoundedQueries][kPanel];
      Format::multiply({weights.data, weights.stride, weights.queries, panels + first * pairs_for(job.rows),
                        pairs_for(weights.keys), 1 / largest_weight(weights.keys), sums[0], kPanel});
      for (int column = first; column < first + kPanel && column < job.columns; column += kLanes) {
        const Float steps = L::load(job.stored + column);
        float* out = job.out + column;
        for (int row = 0, rows = weights.queries; row < rows; ++row, out += job.out_stride) {
          Float result = L::load(&sums[row][column - first]) * steps * job.shares[row];
          if (job.kept) result += L::load_some(out, job.columns - column) * job.kept[row];
          L::store_some(out, result, job.columns - column);
        }
      }
    }
  }
};

/// The Format of instruction sets with `Product::add_pairs(sums, left, right)`, which adds two products of
/// int16 values to each lane.
template <typename V, typename Product, int kMostRows>
struct Int16Pairs {
  using L = Lanes<V>;
  using Float = typename V::Float;
  using Int = typename V::Int;
  using Unsigned = typename V::Unsigned;
  static constexpr bool kIsInteger = true;

  static TEXTLITE_INLINE Float pair(Float low, Float high, Float factor) {
    const auto rounded = [=](Float x) __attribute__((always_inline)) {
      return reinterpret_cast<Unsigned>(V::multiply_add(x, factor, L::splat(VectorMath<V>::kRounder)));
    };
    return reinterpret_cast<Float>((rounded(low) & 0xFFFF) | rounded(high) << 16);
  }

  __attribute__((noinline)) static void multiply(const RoundedProduct& given) {
    const RoundedProduct job = given;
    int row = 0;
    for (; row + kMostRows <= job.rows; row += kMostRows) multiply_rows<kMostRows>(job, row);
    for (; row + 2 <= job.rows; row += 2) multiply_rows<2>(job, row);
    if (row < job.rows) multiply_rows<1>(job, row);
  }

 private:
  template <int kRows>
  static TEXTLITE_INLINE void multiply_rows(const RoundedProduct& job, int first) {
    Int sums[kRows][2];
    TEXTLITE_UNROLL
    for (int i = 0; i < 2 * kRows; ++i) sums[i / 2][i % 2] = Int{};
    const float* left = job.left + first * job.left_stride;
    const float* const end = left + job.pairs;
    const float* panel = job.panel;
    do {
      const Int right[2] = {L::template load<Int>(panel), L::template load<Int>(panel + L::kCount)};
      TEXTLITE_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const Int pair = L::template load<int32_t>(left + row * job.left_stride) + Int{};
        sums[row][0] = Product::add_pairs(sums[row][0], pair, right[0]);
        sums[row][1] = Product::add_pairs(sums[row][1], pair, right[1]);
      }
      panel += 2 * L::kCount;
    } while (++left != end);
    TEXTLITE_UNROLL
    for (int i = 0; i < 2 * kRows; ++i) {
      L::store(job.out + (first + i / 2) * job.out_stride + i % 2 * L::kCount,
               L::to_float(sums[i / 2][i % 2]) * job.scale);
    }
  }
};

}  // namespace textlite::kernels

#pragma once

#include "device/kernels/ngram_kernels.h"
#include "device/kernels/vector/lanes.h"

namespace textlite::kernels {

/// Keeps a stretch of the sum in registers while the rows go by. V adds `load_wide_pairs`, which
/// loads uint16 values at any address.
template <typename V>
class VectorEmbeddingBag {
 public:
  static void run(const EmbeddingBag& job) {
    switch (job.encoding) {
      case Encoding::Float32:
        return sum_all<Encoding::Float32>(job);
      case Encoding::BFloat16:
        return sum_all<Encoding::BFloat16>(job);
      case Encoding::Uint8:
        return sum_all<Encoding::Uint8>(job);
      case Encoding::Uint4:
        return sum_all<Encoding::Uint4>(job);
    }
  }

 private:
  using Encoding = EmbeddingBag::Encoding;
  using L = Lanes<V>;
  using Float = typename V::Float;
  using Int = typename V::Int;
  static constexpr size_t kLanes = L::kCount;
  static constexpr int kMostVectors = 8;

  template <Encoding kEncoding>
  static TEXTLITE_INLINE Float decode(const uint8_t* row, size_t column) {
    if constexpr (kEncoding == Encoding::Float32) {
      return L::load(row + 4 * column);
    } else if constexpr (kEncoding == Encoding::BFloat16) {
      return reinterpret_cast<Float>(V::load_wide_pairs(row + 2 * column) << 16);
    } else if constexpr (kEncoding == Encoding::Uint8) {
      return L::to_float(V::load_wide(row + column) - 128);
    } else {
      // Every lane gets all of the nibbles, and shifts its own down. The high one of a byte comes first.
      int32_t nibbles = 0;
      __builtin_memcpy(&nibbles, row + column / 2, kLanes / 2);
      const Int own = ((Int{} + nibbles) >> ((V::kLaneIndexes ^ 1) * 4)) & 15;
      return L::to_float(own * 16 - 120);
    }
  }

  template <Encoding kEncoding>
  static TEXTLITE_INLINE float factor_of(const EmbeddingBag& job, WeightedRow row) {
    if constexpr (kEncoding == Encoding::Float32 || kEncoding == Encoding::BFloat16) return row.weight;
    const uint32_t scale = L::template load<uint16_t>(job.scales + 2 * static_cast<size_t>(row.row));
    return row.weight * __builtin_bit_cast(float, scale << 16);
  }

  /// The last vector ends at `end`, so it may overlap the one before. Both compute the same values there.
  template <Encoding kEncoding, int kVectors = kMostVectors>
  static void sum_stretch(const EmbeddingBag& job, size_t first, size_t end) {
    if constexpr (kVectors > 1) {
      if (end - first <= (kVectors - 1) * kLanes)
        return sum_stretch<kEncoding, kVectors - 1>(job, first, end);
    }
    const auto column_of = [=](int vector) {
      return vector + 1 < kVectors ? first + vector * kLanes : end - kLanes;
    };
    Float sums[kVectors];
    TEXTLITE_UNROLL for (int vector = 0; vector < kVectors; ++vector) {
      sums[vector] = L::load(job.sum + column_of(vector));
    }
    for (size_t index = 0; index < job.row_count; ++index) {
      const uint8_t* row = job.data + job.rows[index].row * job.row_bytes;
      const float factor = factor_of<kEncoding>(job, job.rows[index]);
      TEXTLITE_UNROLL for (int vector = 0; vector < kVectors; ++vector) {
        sums[vector] += decode<kEncoding>(row, column_of(vector)) * factor;
      }
    }
    TEXTLITE_UNROLL for (int vector = 0; vector < kVectors; ++vector) {
      L::store(job.sum + column_of(vector), sums[vector]);
    }
  }

  template <Encoding kEncoding>
  static void sum_all(const EmbeddingBag& job) {
    for (size_t first = 0; first < job.columns;) {
      size_t end = first + kMostVectors * kLanes;
      if (end >= job.columns) {
        end = job.columns;
      } else if (job.columns - end < kLanes) {
        end -= kLanes;  // leaves a whole vector for the last stretch
      }
      sum_stretch<kEncoding>(job, first, end);
      first = end;
    }
  }
};

/// LearningKernels over a vector type.
template <typename V>
class VectorLearning {
 public:
  static constexpr LearningKernels table() { return {sum_rows, add_to_rows, adam_step}; }

 private:
  using L = Lanes<V>;

  /// Some neighbouring columns of a row, held in registers.
  template <int kColumns>
  struct Strip {
    static constexpr int kLanes = kColumns < L::kCount ? kColumns : L::kCount;
    static constexpr int kParts = kColumns / kLanes;
    using Part [[gnu::vector_size(kLanes * sizeof(float))]] = float;

    static TEXTLITE_INLINE Part load(const float* from, int part) {
      Part value;
      __builtin_memcpy(&value, from + part * kLanes, sizeof value);
      return value;
    }

    static void sum(const ChosenRows rows, int column, float* sum) {
      Part totals[kParts] = {};
      for (int i = 0; i < rows.count; ++i) {
        const float* row = rows.table + size_t{1} * rows.ids[i] * rows.width + column;
        TEXTLITE_UNROLL
        for (int part = 0; part < kParts; ++part) totals[part] += load(row, part);
      }
      __builtin_memcpy(sum + column, totals, sizeof totals);
    }

    static void add(const ChosenRows rows, int column, const float* rates, const float* step) {
      Part steps[kParts];
      __builtin_memcpy(steps, step + column, sizeof steps);
      for (int i = 0; i < rows.count; ++i) {
        float* row = rows.table + size_t{1} * rows.ids[i] * rows.width + column;
        const float rate = rates[rows.ids[i]];
        TEXTLITE_UNROLL
        for (int part = 0; part < kParts; ++part)
          L::store(row + part * kLanes, load(row, part) + rate * steps[part]);
      }
    }
  };

  /// Covers the columns from `column` on with the widest strips that fit.
  template <int kColumns = 32, typename Body>
  static TEXTLITE_INLINE void in_strips(int column, int width, Body body) {
    for (; column + kColumns <= width; column += kColumns) body(Strip<kColumns>(), column);
    if constexpr (kColumns > 4) in_strips<kColumns / 2>(column, width, body);
  }

  static void sum_rows(const ChosenRows& rows, float* sum) {
    in_strips(0, rows.width, [&](auto strip, int column) { strip.sum(rows, column, sum); });
  }

  static void add_to_rows(const ChosenRows& rows, const float* rates, const float* step) {
    in_strips(0, rows.width, [&](auto strip, int column) { strip.add(rows, column, rates, step); });
  }

  static void adam_step(const AdamState& state, const float* gradients, float rate) {
    L::for_each(
        state.count, [&](size_t i, size_t lanes) __attribute__((always_inline)) {
          const auto gradient = L::load_some(gradients + i, lanes);
          const auto mean =
              kAdamMeanDecay * L::load_some(state.means + i, lanes) + (1 - kAdamMeanDecay) * gradient;
          const auto square = kAdamSquareDecay * L::load_some(state.squares + i, lanes) +
                              (1 - kAdamSquareDecay) * gradient * gradient;
          const auto change = rate * mean / (V::sqrt(square) + kAdamEpsilon);
          L::store_some(state.means + i, mean, lanes);
          L::store_some(state.squares + i, square, lanes);
          L::store_some(state.weights + i, L::load_some(state.weights + i, lanes) - change, lanes);
        });
  }
};

}  // namespace textlite::kernels

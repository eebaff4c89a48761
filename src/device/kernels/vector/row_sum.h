#pragma once

#include "device/kernels/row_sum.h"
#include "device/kernels/vector/lanes.h"

namespace textlite::kernels {

/// Keeps a stretch of the sum in registers while the rows go by. V adds `widen_bytes` and `widen_halves`,
/// which load a vector's worth of unsigned integers.
template <typename V>
class VectorRowSum {
 public:
  static void run(const RowSum& job) {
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
  using Encoding = RowSum::Encoding;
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
      return reinterpret_cast<Float>(V::widen_halves(row + 2 * column) << 16);
    } else if constexpr (kEncoding == Encoding::Uint8) {
      return L::to_float(V::widen_bytes(row + column) - 128);
    } else {
      // Every lane gets all of the nibbles, and shifts its own down. The high one of a byte comes first.
      int32_t nibbles = 0;
      __builtin_memcpy(&nibbles, row + column / 2, kLanes / 2);
      const Int own = ((Int{} + nibbles) >> ((V::kLaneIndexes ^ 1) * 4)) & 15;
      return L::to_float(own * 16 - 120);
    }
  }

  template <Encoding kEncoding>
  static TEXTLITE_INLINE float factor_of(const RowSum& job, WeightedRow row) {
    if constexpr (kEncoding == Encoding::Float32 || kEncoding == Encoding::BFloat16) return row.weight;
    const uint32_t scale = L::template load<uint16_t>(job.scales + 2 * static_cast<size_t>(row.row));
    return row.weight * __builtin_bit_cast(float, scale << 16);
  }

  /// The last vector ends at `end`, so it may overlap the one before. Both compute the same values there.
  template <Encoding kEncoding, int kVectors = kMostVectors>
  static void sum_stretch(const RowSum& job, size_t first, size_t end) {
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
  static void sum_all(const RowSum& job) {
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

}  // namespace textlite::kernels

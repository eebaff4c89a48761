#pragma once

#include "device/kernels/vector/int8_tile.h"

namespace textlite::kernels {

/// For byte products that are exact only if one side has 7 bits: `Dot::dot(sums, left, weights)`. Rounding to
/// 7 bits would cost accuracy, so a row is split without loss: each value is clamped to a window of 128,
/// which holds nearly all of them, and what the few outliers lose is listed and multiplied apart.
template <typename V, typename Dot>
struct ClampedProduct : Dot {
  using L = Lanes<V>;
  using Int = typename V::Int;
  using Chunk = int8_t __attribute__((vector_size(16)));
  using Amounts = uint8_t __attribute__((vector_size(16)));
  using Dot::kVectors;
  static constexpr int kDepthGroup = 4;
  static constexpr RowFormat kRowFormat = RowFormat::Clamped7;
  template <int kSomeRows>
  using Sums = DotSums<V, ClampedProduct, kSomeRows>;

  static TEXTLITE_INLINE Int load_left(const char* from) { return L::template load<int32_t>(from) + Int{}; }
  static TEXTLITE_INLINE Int load_weights(const int8_t* from) { return L::template load<Int>(from); }

  /// How far the values of one depth group lie outside the window. A list of them is in order of depth.
  struct Excess {
    /// Of the group's weights in a panel; `kEnd` after the last.
    uint32_t offset;
    char amounts[kDepthGroup];
  };
  static constexpr uint32_t kEnd = ~uint32_t{0};
  static constexpr int kStepBytes = kVectors * sizeof(Int);

  /// The lists follow the clamped values, and grow towards each other: that of the values above the window
  /// forwards, and that of those below it backwards. A group has at most two entries.
  static constexpr size_t last_entry(size_t steps) { return 2 * steps + 1; }

  static int32_t convert_row(const int8_t* in, void* out, size_t count) {
    const size_t steps = (count + 15) / 16 * kDepthGroup;
    const int32_t lowest = window_start(in, count);
    const Chunk low = Chunk{} + static_cast<int8_t>(lowest);
    const Chunk high = low + 127;
    Excess* above = static_cast<Excess*>(out) + steps / 2;
    Excess* below = above + last_entry(steps);
    const auto split = [&](Chunk values, size_t start) __attribute__((always_inline)) {
      const Chunk capped = values < high ? values : high;
      const Chunk clamped = capped > low ? capped : low;
      L::store(static_cast<char*>(out) + start, difference(clamped, low));
      list<1>(difference(values, capped), start / kDepthGroup, above);
      list<-1>(difference(clamped, capped), start / kDepthGroup, below);
    };
    size_t start = 0;
    for (; start + 16 <= count; start += 16) split(L::template load<Chunk>(in + start), start);
    if (start < count) {
      Chunk last = low;
      __builtin_memcpy(&last, in + start, count - start);
      split(last, start);
    }
    above->offset = below->offset = kEnd;
    return -lowest;
  }

  /// A tile's place in the lists of its rows.
  template <int kSomeRows>
  class Outliers {
   public:
    TEXTLITE_INLINE explicit Outliers(const Int8Tile& tile) : weights_(tile.weights) {
      TEXTLITE_UNROLL
      for (int row = 0; row < kSomeRows; ++row) {
        const char* const values = static_cast<const char*>(tile.left) + row * tile.left_stride;
        above_[row] = reinterpret_cast<const Excess*>(values + tile.steps * kDepthGroup);
        below_[row] = above_[row] + last_entry(tile.steps);
      }
    }

    TEXTLITE_INLINE void add_until(uint32_t end_step, Sums<kSomeRows>& tile) {
      TEXTLITE_UNROLL
      for (int row = 0; row < kSomeRows; ++row) {
        for (const Excess*& next = above_[row]; next->offset < end_step * kStepBytes; ++next) {
          TEXTLITE_UNROLL
          for (int vector = 0; vector < kVectors; ++vector) tile.sums[row][vector] += product(*next, vector);
        }
        for (const Excess*& next = below_[row]; next->offset < end_step * kStepBytes; --next) {
          TEXTLITE_UNROLL
          for (int vector = 0; vector < kVectors; ++vector) tile.sums[row][vector] -= product(*next, vector);
        }
      }
    }

   private:
    TEXTLITE_INLINE Int product(const Excess& excess, int vector) const {
      return Dot::dot(Int{}, load_left(excess.amounts),
                      load_weights(weights_ + excess.offset + vector * sizeof(Int)));
    }

    const int8_t* weights_;
    const Excess* above_[kSomeRows];
    const Excess* below_[kSomeRows];
  };

 private:
  static TEXTLITE_INLINE Amounts difference(Chunk larger, Chunk smaller) {
    return reinterpret_cast<Amounts>(larger) - reinterpret_cast<Amounts>(smaller);
  }

  /// Centres the window on the mean of a sample.
  static int32_t window_start(const int8_t* in, size_t count) {
    Int sums{};
    int32_t sampled = 0;
    for (size_t start = 0; start + L::kCount <= count; start += 4 * L::kCount, sampled += L::kCount)
      sums += V::load_wide(in + start);
    const int32_t mean = sampled ? static_cast<int32_t>(V::sum(L::to_float(sums))) / sampled : 0;
    return mean < -64 ? -128 : mean > 64 ? 0 : mean - 64;
  }

  /// Lists those of four groups that are not zero. An amount of 128 takes two entries.
  template <int kDirection>
  static TEXTLITE_INLINE void list(Amounts amounts, uint32_t first_step, Excess*& next) {
    using Halves = uint64_t __attribute__((vector_size(16)));
    using Groups = uint32_t __attribute__((vector_size(16)));
    while ((reinterpret_cast<Halves>(amounts)[0] | reinterpret_cast<Halves>(amounts)[1]) != 0) {
      const Amounts most = Amounts{} + 127;
      const Amounts part = amounts < most ? amounts : most;
      TEXTLITE_UNROLL
      for (int group = 0; group < 4; ++group) {
        const uint32_t four = reinterpret_cast<Groups>(part)[group];
        next->offset = (first_step + group) * kStepBytes;
        L::store(next->amounts, four);
        next += four != 0 ? kDirection : 0;
      }
      amounts -= part;
    }
  }
};

}  // namespace textlite::kernels

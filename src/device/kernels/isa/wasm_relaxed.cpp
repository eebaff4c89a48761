// WebAssembly with relaxed SIMD: fused multiply-adds, and a dot product of bytes.
#if defined(__wasm_relaxed_simd__)

#include "device/kernels/isa/wasm.h"

namespace textlite::kernels {
namespace {

using Relaxed = Wasm<true>;
using L = Lanes<Relaxed>;

/// The relaxed dot product is the same on all processors only if one side has 7 bits. Rounding to 7 bits
/// would cost accuracy, so a row is split without loss: each value is clamped to a window of 128, which holds
/// nearly all of them, and what the few outliers lose is listed and multiplied apart.
struct ClampedProduct {
  static constexpr int kRows = 5;
  static constexpr int kVectors = 2;
  static constexpr int kDepthGroup = 4;
  static constexpr RowFormat kRowFormat = RowFormat::Clamped7;
  template <int kSomeRows>
  using Sums = DotSums<Relaxed, ClampedProduct, kSomeRows>;

  static TEXTLITE_INLINE v128_t load_left(const char* from) { return wasm_v128_load32_splat(from); }
  static TEXTLITE_INLINE v128_t load_weights(const int8_t* from) { return wasm_v128_load(from); }
  static TEXTLITE_INLINE v128_t dot(v128_t sums, v128_t left, v128_t weights) {
    return wasm_i32x4_relaxed_dot_i8x16_i7x16_add(weights, left, sums);
  }

  /// How far the values of one depth group lie outside the window. A list of them is in order of depth.
  struct Excess {
    /// Of the group's weights in a panel; `kEnd` after the last.
    uint32_t offset;
    char amounts[kDepthGroup];
  };
  static constexpr uint32_t kEnd = ~uint32_t{0};
  static constexpr int kStepBytes = kVectors * sizeof(v128_t);

  /// The lists follow the clamped values, and grow towards each other: that of the values above the window
  /// forwards, and that of those below it backwards. A group has at most two entries.
  static constexpr size_t last_entry(size_t steps) { return 2 * steps + 1; }

  static int32_t convert_row(const int8_t* in, void* out, size_t count) {
    const size_t steps = (count + 15) / 16 * kDepthGroup;
    const int32_t lowest = window_start(in, count);
    const v128_t low = wasm_i8x16_splat(lowest);
    const v128_t high = wasm_i8x16_splat(lowest + 127);
    Excess* above = static_cast<Excess*>(out) + steps / 2;
    Excess* below = above + last_entry(steps);
    const auto split = [&](v128_t values, size_t start) __attribute__((always_inline)) {
      const v128_t capped = wasm_i8x16_min(values, high);
      const v128_t clamped = wasm_i8x16_max(capped, low);
      wasm_v128_store(static_cast<char*>(out) + start, wasm_i8x16_sub(clamped, low));
      list<1>(wasm_i8x16_sub(values, capped), start / kDepthGroup, above);
      list<-1>(wasm_i8x16_sub(clamped, capped), start / kDepthGroup, below);
    };
    size_t start = 0;
    for (; start + 16 <= count; start += 16) split(wasm_v128_load(in + start), start);
    if (start < count) {
      v128_t last = low;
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
    TEXTLITE_INLINE v128_t product(const Excess& excess, int vector) const {
      return dot(v128_t{}, load_left(excess.amounts),
                 load_weights(weights_ + excess.offset + vector * sizeof(v128_t)));
    }

    const int8_t* weights_;
    const Excess* above_[kSomeRows];
    const Excess* below_[kSomeRows];
  };

 private:
  /// Centres the window on the mean of a sample.
  static int32_t window_start(const int8_t* in, size_t count) {
    v128_t sums{};
    int32_t sampled = 0;
    for (size_t start = 0; start + 16 <= count; start += 64, sampled += 16) {
      sums += wasm_i32x4_extadd_pairwise_i16x8(wasm_i16x8_extadd_pairwise_i8x16(wasm_v128_load(in + start)));
    }
    const int32_t mean = sampled ? (sums[0] + sums[1] + sums[2] + sums[3]) / sampled : 0;
    return mean < -64 ? -128 : mean > 64 ? 0 : mean - 64;
  }

  /// Lists those of four groups that are not zero. An amount of 128 takes two entries.
  template <int kDirection>
  static TEXTLITE_INLINE void list(v128_t amounts, uint32_t first_step, Excess*& next) {
    while (wasm_v128_any_true(amounts)) {
      const v128_t part = wasm_u8x16_min(amounts, wasm_i8x16_splat(127));
      TEXTLITE_UNROLL
      for (int group = 0; group < 4; ++group) {
        next->offset = (first_step + group) * kStepBytes;
        L::store(next->amounts, part[group]);
        next += part[group] != 0 ? kDirection : 0;
      }
      amounts = wasm_i8x16_sub(amounts, part);
    }
  }
};

}  // namespace

KernelTable wasm_relaxed_kernels() { return Relaxed::table<ClampedProduct>("wasm-relaxed"); }

}  // namespace textlite::kernels

#endif

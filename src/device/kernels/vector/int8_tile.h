#pragma once

#include <utility>

#include "device/kernels/vector/epilogue.h"

namespace textlite::kernels {

template <typename Product>
inline constexpr int kStepsAtOnceOf = [] {
  if constexpr (requires { Product::kStepsAtOnce; }) return Product::kStepsAtOnce;
  return 1;
}();

/// Int8GemmKernels over an instruction set's integer product. `Product` gives the tile's size (kRows,
/// kVectors), its layout (kDepthGroup, kRowFormat) and a class `Sums<rows>`, whose `add_step(left, stride,
/// weights)` adds one depth group to every sum and whose `at(row, vector)` reads them. For Clamped7 it
/// also gives `convert_row` and `Outliers<rows>`. If it has kStepsAtOnce, `add_step` takes so many groups,
/// which are at most 16 deep. If it has kShortSums, they are kShortSumDepth deep and all that its sums hold.
template <typename V, typename Product>
class VectorInt8Gemm {
 public:
  static constexpr Int8GemmKernels table() {
    return {Product::kRows,      kColumns,    Product::kDepthGroup, Product::kRowFormat,
            run<Product::kRows>, sum_columns, convert_row,          expand_nibbles};
  }

  /// For a product with kShortSums, whose weights lie as those of `tiles` do.
  static constexpr Int8GemmKernels table_like(Int8GemmKernels tiles) {
    tiles.rows = Product::kRows;
    tiles.row_format = Product::kRowFormat;
    tiles.run = run<Product::kRows>;
    tiles.convert_row = convert_row;
    return tiles;
  }

  /// A tile of exactly so many rows, for weights with one scale for each column.
  template <int kRows>
  static void run_exactly(const Int8Tile& tile) {
    multiply<kRows>(tile);
  }

 private:
  using L = Lanes<V>;
  using Float = typename V::Float;
  using Int = typename V::Int;
  using Shorts = typename V::Shorts;
  using Bytes = typename V::Bytes;
  static constexpr int kVectors = Product::kVectors;
  static constexpr int kColumns = kVectors * L::kCount;
  static constexpr int kLeftStep =
      Product::kDepthGroup * (Product::kRowFormat == RowFormat::Signed16 ? 2 : 1);
  static constexpr int kWeightStep = Product::kDepthGroup * kColumns;
  static constexpr int kStepsAtOnce = kStepsAtOnceOf<Product>;
  static constexpr bool kHasOutliers = Product::kRowFormat == RowFormat::Clamped7;
  static constexpr bool kShortSums = requires { Product::kShortSums; };

  template <int kRows>
  static TEXTLITE_INLINE auto outliers_of(const Int8Tile& tile) {
    if constexpr (kHasOutliers) {
      return typename Product::template Outliers<kRows>(tile);
    } else {
      return nullptr;
    }
  }

  template <int kRows>
  static TEXTLITE_INLINE void run(const Int8Tile& tile) {
    if constexpr (kRows > 1) {
      if (tile.output.rows < kRows) return run<kRows - 1>(tile);
    }
    if constexpr (!kShortSums) {
      if (tile.steps_in_block == 0) return multiply<kRows>(tile);
    }
    multiply_blocks<kRows>(tile);
  }

  /// The sums are never copied or zeroed as a whole, which would keep GCC from holding them in registers.
  template <typename Sums>
  static TEXTLITE_INLINE void add_steps(const Int8Tile& tile, ptrdiff_t first_step, ptrdiff_t steps,
                                        Sums& sums) {
    const char* left = static_cast<const char*>(tile.left) + first_step * kLeftStep;
    const int8_t* weights = tile.weights + first_step * kWeightStep;
    const int8_t* const end = weights + steps * kWeightStep;
    const char* upcoming = tile.prefetch.from + first_step * tile.prefetch.step;
    do {
      __builtin_prefetch(upcoming, 0, 2);
      sums.add_step(left, tile.left_stride, weights);
      left += kStepsAtOnce * kLeftStep;
      weights += kStepsAtOnce * kWeightStep;
      upcoming += kStepsAtOnce * tile.prefetch.step;
    } while (weights != end);
  }

  template <int kRows>
  __attribute__((noinline)) static void multiply(const Int8Tile& tile) {
    typename Product::template Sums<kRows> sums;
    if constexpr (requires { sums.start(tile); }) sums.start(tile);
    add_steps(tile, 0, tile.steps, sums);
    if constexpr (kHasOutliers) outliers_of<kRows>(tile).add_until(tile.steps, sums);
    Float real[kRows][kVectors];
    TEXTLITE_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      const int row = i % kRows;
      const int vector = i / kRows;
      const Int excess =
          L::template load<Int>(tile.column_sums + vector * L::kCount) * tile.row_scales[row].zero_point;
      real[row][vector] =
          L::to_float(sums.at(row, vector) - excess) * L::load(tile.column_scales + vector * L::kCount);
    }
    finish(tile, real);
  }

  template <int kRows>
  static TEXTLITE_INLINE void finish(const Int8Tile& tile, Float (&sums)[kRows][kVectors]) {
    VectorEpilogue<V>::write(tile.output, sums,
                             [scales = tile.row_scales](int row) { return scales[row].scale; });
  }

  /// Each block's integer sums are scaled and added to float totals, which live on the stack.
  template <int kRows>
  __attribute__((noinline)) static void multiply_blocks(const Int8Tile& tile) {
    Float totals[kRows][kVectors];
    for (int row = 0; row < kRows; ++row) {
      const auto zero_point = static_cast<float>(tile.row_scales[row].zero_point);
      for (int vector = 0; vector < kVectors; ++vector) {
        totals[row][vector] = L::load(tile.real_column_sums + vector * L::kCount) * -zero_point;
      }
    }
    const uint16_t* scales = tile.block_scales;
    [[maybe_unused]] auto outliers = outliers_of<kRows>(tile);
    const int steps_in_sum = kShortSums ? kStepsAtOnce : tile.steps_in_block;
    for (int step = 0, block_end = tile.steps_in_block; step < tile.steps; step += steps_in_sum) {
      if (step == block_end) block_end += tile.steps_in_block, scales += kColumns;
      typename Product::template Sums<kRows> sums;
      add_steps(tile, step, steps_in_sum, sums);
      if constexpr (kHasOutliers) outliers.add_until(step + steps_in_sum, sums);
      TEXTLITE_UNROLL
      for (int vector = 0; vector < kVectors; ++vector) {
        const Float scale = V::load_float16(scales + vector * L::kCount);
        TEXTLITE_UNROLL
        for (int row = 0; row < kRows; ++row) {
          totals[row][vector] =
              V::multiply_add(L::to_float(sums.at(row, vector)), scale, totals[row][vector]);
        }
      }
    }
    finish(tile, totals);
  }

  /// As the product with a row of ones.
  static void sum_columns(const int8_t* weights, int steps, int32_t* totals) {
    char ones[kStepsAtOnce * kLeftStep] = {};
    for (size_t k = 0; k < sizeof ones; k += kLeftStep / Product::kDepthGroup) ones[k] = 1;
    typename Product::template Sums<1> sums;
    for (int step = 0; step < steps; step += kStepsAtOnce)
      sums.add_step(ones, 0, weights + step * kWeightStep);
    TEXTLITE_UNROLL
    for (int vector = 0; vector < kVectors; ++vector)
      L::store(totals + vector * L::kCount, sums.at(0, vector));
  }

  static int32_t convert_row(const int8_t* in, void* out, size_t count) {
    size_t i = 0;
    if constexpr (kHasOutliers) {
      return Product::convert_row(in, out, count);
    } else if constexpr (Product::kRowFormat == RowFormat::Signed16) {
      auto* wide = static_cast<int16_t*>(out);
      for (; i + L::kCount <= count; i += L::kCount) V::store_narrow(wide + i, V::load_wide(in + i));
      for (; i < count; ++i) wide[i] = static_cast<int16_t>(+in[i]);
      return 0;
    } else {
      constexpr uint8_t kOffset = Product::kRowFormat == RowFormat::Unsigned8 ? 128 : 0;
      auto* bytes = static_cast<uint8_t*>(out);
      for (; i + sizeof(Bytes) <= count; i += sizeof(Bytes)) {
        L::store(bytes + i, L::template load<Bytes>(in + i) ^ kOffset);
      }
      for (; i < count; ++i) bytes[i] = static_cast<uint8_t>(in[i]) ^ kOffset;
      return kOffset;
    }
  }

  /// For each two bytes of a vector of weights, the multiplier of their column.
  template <int... kLane>
  static TEXTLITE_INLINE Shorts spread(const uint16_t* multipliers,
                                       std::integer_sequence<int, kLane...> /*lanes*/) {
    const auto by_column = L::template load<Shorts>(multipliers);
    return __builtin_shufflevector(by_column, by_column, (2 * kLane / Product::kDepthGroup)...);
  }

  /// A nibble times its multiplier fits a byte, so one 16-bit product makes two of them.
  static void expand_nibbles(const Nibbles& nibbles, int8_t* weights) {
    constexpr int kParts = kWeightStep / sizeof(Bytes);
    const auto [pairs, blocks, steps_in_block, multipliers] = nibbles;
    // Backwards, from where the last tile left the cache to where the next one starts.
    for (int block = blocks - 1; block >= 0; --block) {
      const ptrdiff_t start = ptrdiff_t{block} * steps_in_block * kWeightStep;
      const uint8_t* in = pairs + start / 2;
      int8_t* out = weights + start;
      Shorts factors[kParts];
      Bytes offsets[kParts];
      TEXTLITE_UNROLL
      for (int part = 0; part < kParts; ++part) {
        factors[part] = spread(multipliers + block * kColumns + part * kColumns / kParts,
                               std::make_integer_sequence<int, sizeof(Shorts) / 2>());
        offsets[part] = reinterpret_cast<Bytes>(factors[part] * 0x0808);
      }
      for (int step = 0; step < steps_in_block; step += 2, in += kWeightStep, out += 2 * kWeightStep) {
        TEXTLITE_UNROLL
        for (int i = 0; i < 2 * kParts; ++i) {
          const int part = i % kParts;
          const Shorts values =
              L::template load<Shorts>(in + part * sizeof(Bytes)) >> (i / kParts * 4) & 0x0F0F;
          L::store(out + i * sizeof(Bytes), reinterpret_cast<Bytes>(values * factors[part]) - offsets[part]);
        }
      }
    }
  }
};

/// `Product::Sums` for instructions that add one row's depth group, times a vector of columns' groups, to a
/// vector of sums: `Product::dot(sums, Product::load_left(row), Product::load_weights(columns))`.
template <typename V, typename Product, int kRows>
struct DotSums {
  static constexpr int kVectors = Product::kVectors;
  typename V::Int sums[kRows][kVectors];

  TEXTLITE_INLINE DotSums() {
    TEXTLITE_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = typename V::Int{};
  }

  TEXTLITE_INLINE void add_step(const char* left, size_t stride, const int8_t* weights) {
    static_assert(kStepsAtOnceOf<Product> == 1 || Product::kRowFormat != RowFormat::Signed16);
    TEXTLITE_UNROLL
    for (int step = 0; step < kStepsAtOnceOf<Product>; ++step) {
      add_group(left + step * Product::kDepthGroup, stride,
                weights + step * kVectors * Lanes<V>::kCount * Product::kDepthGroup);
    }
  }

  TEXTLITE_INLINE void add_group(const char* left, size_t stride, const int8_t* weights) {
    constexpr int kVectorBytes = Lanes<V>::kCount * Product::kDepthGroup;
    decltype(Product::load_weights(weights)) columns[kVectors];
    TEXTLITE_UNROLL
    for (int vector = 0; vector < kVectors; ++vector) {
      columns[vector] = Product::load_weights(weights + vector * kVectorBytes);
    }
    TEXTLITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const auto group = Product::load_left(left + row * stride);
      TEXTLITE_UNROLL
      for (int vector = 0; vector < kVectors; ++vector) {
        sums[row][vector] = Product::dot(sums[row][vector], group, columns[vector]);
      }
    }
  }

  TEXTLITE_INLINE typename V::Int at(int row, int vector) const { return sums[row][vector]; }
};

}  // namespace textlite::kernels

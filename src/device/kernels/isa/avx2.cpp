// x86-64 with AVX2, FMA and F16C, without and with AVX-VNNI.
#if defined(__x86_64__)

#include <immintrin.h>

#include "device/kernels/kernel_table.h"
#include "device/kernels/vector/clamped_product.h"
#include "device/kernels/vector/elementwise.h"
#include "device/kernels/vector/float_tile.h"
#include "device/kernels/vector/int8_tile.h"
#include "device/kernels/vector/ngram_kernels.h"
#include "device/kernels/vector/rounded_attention.h"
#include "device/kernels/vector/row_products.h"

namespace textlite::kernels {
namespace {

struct Avx2 {
  using Float = float __attribute__((vector_size(32)));
  using Int = int32_t __attribute__((vector_size(32)));
  using Unsigned = uint32_t __attribute__((vector_size(32)));
  using Shorts = uint16_t __attribute__((vector_size(32)));
  using Bytes = uint8_t __attribute__((vector_size(32)));
  static constexpr Int kLaneIndexes = {0, 1, 2, 3, 4, 5, 6, 7};

  static TEXTLITE_INLINE Float multiply_add(Float a, Float b, Float c) { return _mm256_fmadd_ps(a, b, c); }
  /// These give `b` where either is NaN.
  static TEXTLITE_INLINE Float min(Float a, Float b) { return _mm256_min_ps(a, b); }
  static TEXTLITE_INLINE Float max(Float a, Float b) { return _mm256_max_ps(a, b); }
  static TEXTLITE_INLINE Float sqrt(Float x) { return _mm256_sqrt_ps(x); }
  static TEXTLITE_INLINE Int round(Float x) { return reinterpret_cast<Int>(_mm256_cvtps_epi32(x)); }

  static TEXTLITE_INLINE float sum(Float x) {
    x += __builtin_shufflevector(x, x, 4, 5, 6, 7, 0, 1, 2, 3);
    x += __builtin_shufflevector(x, x, 2, 3, 0, 1, 6, 7, 4, 5);
    return x[0] + x[1];
  }
  static TEXTLITE_INLINE float largest(Float x) {
    x = max(x, __builtin_shufflevector(x, x, 4, 5, 6, 7, 0, 1, 2, 3));
    x = max(x, __builtin_shufflevector(x, x, 2, 3, 0, 1, 6, 7, 4, 5));
    return x[0] > x[1] ? x[0] : x[1];
  }

  static TEXTLITE_INLINE Float load_partial(const float* from, int count, Float fill) {
    const Int wanted = kLaneIndexes < count;
    const Float loaded = _mm256_maskload_ps(from, reinterpret_cast<__m256i>(wanted));
    return wanted ? loaded : fill;
  }
  static TEXTLITE_INLINE void store_partial(float* to, Float x, int count) {
    _mm256_maskstore_ps(to, reinterpret_cast<__m256i>(kLaneIndexes < count), x);
  }

  static TEXTLITE_INLINE Int load_wide(const int8_t* from) {
    return reinterpret_cast<Int>(_mm256_cvtepi8_epi32(_mm_loadu_si64(from)));
  }
  static TEXTLITE_INLINE Int load_wide(const uint8_t* from) {
    return reinterpret_cast<Int>(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
  }
  static TEXTLITE_INLINE Int load_wide(const int16_t* from) {
    return reinterpret_cast<Int>(
        _mm256_cvtepi16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
  }
  static TEXTLITE_INLINE Int load_wide_pairs(const uint8_t* from) {
    return reinterpret_cast<Int>(_mm256_cvtepu16_epi32(Lanes<Avx2>::load<__m128i>(from)));
  }
  static TEXTLITE_INLINE Int add_products(Int sums, const int8_t* bytes, const int16_t* shorts) {
    const __m256i wide = _mm256_cvtepi8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes)));
    return sums + reinterpret_cast<Int>(
                      _mm256_madd_epi16(wide, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(shorts))));
  }
  static TEXTLITE_INLINE Float load_float16(const uint16_t* from) {
    return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
  }

  /// The values are in the destination's range.
  static TEXTLITE_INLINE void store_narrow(int16_t* to, Int x) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to), to_int16(x));
  }
  static TEXTLITE_INLINE void store_narrow(int8_t* to, Int x) {
    _mm_storeu_si64(to, _mm_packs_epi16(to_int16(x), _mm_setzero_si128()));
  }
  static TEXTLITE_INLINE void store_narrow(uint8_t* to, Int x) {
    _mm_storeu_si64(to, _mm_packus_epi16(to_int16(x), _mm_setzero_si128()));
  }

 private:
  static TEXTLITE_INLINE __m128i to_int16(Int x) {
    const auto whole = reinterpret_cast<__m256i>(x);
    return _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
  }
};

/// AVX2 adds pairs of byte products in 16 bits, which saturate unless `left` has 7 bits.
struct Avx2Dot {
  using Int = Avx2::Int;
  static constexpr int kRows = 5;
  static constexpr int kVectors = 2;
  static constexpr int kStepsAtOnce = 2;

  static TEXTLITE_INLINE Int dot(Int sums, Int left, Int weights) {
    // As one statement, so that the compiler holds no more than one product at a time.
    Int products;
    asm volatile("vpmaddubsw %3, %2, %1; vpmaddwd %4, %1, %1; vpaddd %1, %0, %0"
                 : "+x"(sums), "=&x"(products)
                 : "x"(left), "x"(weights), "x"(Avx2::Shorts{} + 1));
    return sums;
  }
  static TEXTLITE_INLINE Int add_pairs(Int sums, Int left, Int right) {
    return sums + reinterpret_cast<Int>(
                      _mm256_madd_epi16(reinterpret_cast<__m256i>(left), reinterpret_cast<__m256i>(right)));
  }
};

using Avx2ByteProduct = ClampedProduct<Avx2, Avx2Dot>;

/// Adds a pair of byte products to each 16-bit lane, which may wrap around.
TEXTLITE_INLINE Avx2::Int add_short_products(Avx2::Int sums, Avx2::Int left, Avx2::Int weights) {
  Avx2::Int products;
  asm volatile("vpmaddubsw %3, %2, %1; vpaddw %0, %1, %0"
               : "+x"(sums), "=&x"(products)
               : "x"(left), "x"(weights));
  return sums;
}

/// Adds four steps in 16 bits before it widens them, which saves three multiplications in eight. A sum starts
/// at what centres its seven-bit values on 0, so it ends in range if its weights' magnitudes add up to less
/// than 512. Trained weights nearly always do, and the other sums are mended.
struct Avx2CentredProduct : Avx2ByteProduct {
  using Words = int16_t __attribute__((vector_size(32)));
  static constexpr int kStepsAtOnce = 4;
  static constexpr int kCentre = 64;

  template <int kSomeRows>
  struct Sums : Avx2ByteProduct::Sums<kSomeRows> {
    const int8_t* centres = nullptr;

    TEXTLITE_INLINE void start(const Int8Tile& tile) {
      centres = tile.centres;
      TEXTLITE_UNROLL
      for (int i = 0; i < kSomeRows * kVectors; ++i)
        this->sums[i / kVectors][i % kVectors] =
            kCentre * L::load<Int>(tile.column_sums + i % kVectors * L::kCount);
      if (tile.large_sums->count > 0) add_wrapped_parts(tile, this->sums);
    }

    TEXTLITE_INLINE void add_step(const char* left, size_t stride, const int8_t* weights) {
      const Int starts[] = {load_weights(centres), load_weights(centres + sizeof(Int))};
      Int shorts[kSomeRows][kVectors];
      TEXTLITE_UNROLL
      for (int step = 0; step < kStepsAtOnce; ++step) {
        const Int columns[] = {load_weights(weights + step * kStepBytes),
                               load_weights(weights + step * kStepBytes + sizeof(Int))};
        TEXTLITE_UNROLL
        for (int row = 0; row < kSomeRows; ++row) {
          const Int group = load_left(left + row * stride + step * kDepthGroup);
          TEXTLITE_UNROLL
          for (int vector = 0; vector < kVectors; ++vector) {
            Int& sum = shorts[row][vector];
            if (step > 0) {
              sum = add_short_products(sum, group, columns[vector]);
            } else {
              asm volatile("vpmaddubsw %2, %1, %0; vpaddw %3, %0, %0"
                           : "=&x"(sum)
                           : "x"(group), "x"(columns[vector]), "x"(starts[vector]));
            }
          }
        }
      }
      centres += kStepBytes;
      TEXTLITE_UNROLL
      for (int i = 0; i < kSomeRows * kVectors; ++i) {
        // The wide sums stay in memory, since the short ones take the registers.
        Int value = shorts[i / kVectors][i % kVectors];
        asm volatile("vpmaddwd %2, %1, %1; vpaddd %0, %1, %1; vmovdqu %1, %0"
                     : "+m"(this->sums[i / kVectors][i % kVectors]), "+x"(value)
                     : "x"(Words{} + 1));
      }
    }
  };

  /// Adds what the short sums of large weights will lose.
  __attribute__((noinline)) static void add_wrapped_parts(const Int8Tile& tile, Int (*sums)[kVectors]) {
    const auto centre = reinterpret_cast<Int>(Avx2::Bytes{} + kCentre);
    const auto ones = reinterpret_cast<Int>(Words{} + 1);
    for (int i = 0; i < tile.large_sums->count * kVectors; ++i) {
      const int vector = i % kVectors;
      const ptrdiff_t first = tile.large_sums->first_steps[i / kVectors];
      Int weights[kStepsAtOnce];
      Int wide_centre{};
      TEXTLITE_UNROLL
      for (int step = 0; step < kStepsAtOnce; ++step) {
        weights[step] = load_weights(tile.weights + (first + step) * kStepBytes + vector * sizeof(Int));
        wide_centre = dot(wide_centre, centre, weights[step]);
      }
      const char* left = static_cast<const char*>(tile.left) + first * kDepthGroup;
      for (int row = 0; row < tile.output.rows; ++row, left += tile.left_stride) {
        Int wide = sums[row][vector];
        Int wrapped = load_weights(tile.centres + first / kStepsAtOnce * kStepBytes + vector * sizeof(Int));
        TEXTLITE_UNROLL
        for (int step = 0; step < kStepsAtOnce; ++step) {
          wide = dot(wide, load_left(left + step * kDepthGroup), weights[step]);
          wrapped = add_short_products(wrapped, load_left(left + step * kDepthGroup), weights[step]);
        }
        sums[row][vector] = wide - add_pairs(wide_centre, wrapped, ones);
      }
    }
  }

  /// Calls `visit` with the first step and each short sum's total of `term(weights)`, where that adds pairs
  /// of bytes.
  template <typename Term, typename Visit>
  static TEXTLITE_INLINE void for_each_sum(const int8_t* weights, int steps, Term term, Visit visit) {
    for (int first = 0; first < steps; first += kStepsAtOnce, weights += kStepsAtOnce * kStepBytes) {
      TEXTLITE_UNROLL
      for (int vector = 0; vector < kVectors; ++vector) {
        Words total{};
        TEXTLITE_UNROLL
        for (int step = 0; step < kStepsAtOnce; ++step)
          total += reinterpret_cast<Words>(
              term(L::load<__m256i>(weights + step * kStepBytes + vector * sizeof(Int))));
        visit(first, total);
      }
    }
  }

  static LargeSums find_large(const int8_t* weights, int steps) {
    constexpr int16_t kTooLarge = (INT16_MAX + 1) / kCentre;
    constexpr int kStepsForEachLarge = 48;
    LargeSums large{.are_few = true};
    const int room = sizeof large.first_steps / sizeof large.first_steps[0];
    for_each_sum(
        weights, steps,
        [](__m256i bytes) { return _mm256_maddubs_epi16(_mm256_abs_epi8(bytes), _mm256_set1_epi8(1)); },
        [&](int first_step, Words magnitudes) {
          if (_mm256_movemask_epi8(reinterpret_cast<__m256i>(magnitudes >= kTooLarge)) == 0) return;
          if (large.count > 0 && large.first_steps[large.count - 1] == first_step) return;
          large.are_few = large.count < room && large.count < steps / kStepsForEachLarge;
          if (large.are_few) large.first_steps[large.count++] = static_cast<uint16_t>(first_step);
        });
    return large;
  }

  static void centre(const int8_t* weights, int steps, int8_t* centres) {
    for_each_sum(
        weights, steps, [](__m256i bytes) { return _mm256_maddubs_epi16(_mm256_set1_epi8(kCentre), bytes); },
        [&](int /*first_step*/, Words total) {
          L::store(centres, -total);
          centres += sizeof total;
        });
  }
};

constexpr Int8GemmKernels kWideSumTiles = VectorInt8Gemm<Avx2, Avx2ByteProduct>::table();

/// Lower tiles are rare, and not worth their code.
void run_byte_tile(const Int8Tile& tile) {
  using Centred = VectorInt8Gemm<Avx2, Avx2CentredProduct>;
  constexpr int kRows = Avx2Dot::kRows;
  if (tile.centres == nullptr || tile.output.rows < kRows - 1) return kWideSumTiles.run(tile);
  tile.output.rows == kRows ? Centred::run_exactly<kRows>(tile) : Centred::run_exactly<kRows - 1>(tile);
}

/// Four-bit weights leave room to add the pairs of products in 16 bits, which halves the multiplications.
struct Avx2NibbleProduct {
  using Int = Avx2::Int;
  static constexpr int kRows = 5;
  static constexpr int kVectors = Avx2Dot::kVectors;
  static constexpr int kDepthGroup = 4;
  static constexpr int kStepsAtOnce = kShortSumDepth / kDepthGroup;
  static constexpr bool kShortSums = true;
  static constexpr RowFormat kRowFormat = RowFormat::Unsigned8;

  template <int kSomeRows>
  struct Sums : DotSums<Avx2, Avx2NibbleProduct, kSomeRows> {
    /// A loop, since unrolling it gains no speed for its size.
    TEXTLITE_INLINE void add_step(const char* left, size_t stride, const int8_t* weights) {
#pragma GCC unroll 4
      for (int step = 0; step < kStepsAtOnce; ++step)
        this->add_group(left + step * kDepthGroup, stride, weights + step * kVectors * sizeof(Int));
    }
    TEXTLITE_INLINE Int at(int row, int vector) const {
      return Avx2Dot::add_pairs(Int{}, this->sums[row][vector], reinterpret_cast<Int>(Avx2::Shorts{} + 1));
    }
  };

  static TEXTLITE_INLINE Int load_left(const char* from) { return Lanes<Avx2>::load<int32_t>(from) + Int{}; }
  static TEXTLITE_INLINE Int load_weights(const int8_t* from) { return Lanes<Avx2>::load<Int>(from); }
  static TEXTLITE_INLINE Int dot(Int sums, Int left, Int weights) {
    return add_short_products(sums, left, weights);
  }
};

/// AVX-VNNI adds four products of unsigned and signed bytes to each lane. Only these two instructions need
/// it, and without {vex} they would be AVX-512's.
struct AvxVnniProduct {
  using Int = Avx2::Int;
  static constexpr int kRows = 6;
  static constexpr int kVectors = 2;
  static constexpr int kDepthGroup = 4;
  static constexpr RowFormat kRowFormat = RowFormat::Unsigned8;
  template <int kSomeRows>
  using Sums = DotSums<Avx2, AvxVnniProduct, kSomeRows>;

  static TEXTLITE_INLINE Int load_left(const char* from) { return Lanes<Avx2>::load<int32_t>(from) + Int{}; }
  static TEXTLITE_INLINE Int load_weights(const int8_t* from) { return Lanes<Avx2>::load<Int>(from); }
  static TEXTLITE_INLINE Int dot(Int sums, Int left, Int weights) {
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(left), "x"(weights));
    return sums;
  }
  static TEXTLITE_INLINE Int add_pairs(Int sums, Int left, Int right) {
    asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums) : "x"(left), "x"(right));
    return sums;
  }
};

}  // namespace

KernelTable avx2_kernels() {
  Int8GemmKernels byte_tiles = kWideSumTiles;
  byte_tiles.run = run_byte_tile;
  byte_tiles.find_large_sums = Avx2CentredProduct::find_large;
  byte_tiles.centre_sums = Avx2CentredProduct::centre;
  return {.name = "avx2",
          .elementwise = VectorElementwise<Avx2>::table(),
          .float_gemm = VectorFloatGemm<Avx2, 2>::table_with_widening(),
          .int8_gemm = byte_tiles,
          .learning = VectorLearning<Avx2>::table(),
          .embedding_bag = VectorEmbeddingBag<Avx2>::run,
          .row_products = vector_row_products<Avx2>,
          .rounded_attention = VectorRoundedAttention<Avx2, Int16Pairs<Avx2, Avx2Dot, 5>>::table(),
          .int4_gemm = VectorInt8Gemm<Avx2, Avx2NibbleProduct>::table_like(kWideSumTiles)};
}

KernelTable avx_vnni_kernels() {
  KernelTable table = avx2_kernels();
  table.name = "avx-vnni";
  table.int8_gemm = VectorInt8Gemm<Avx2, AvxVnniProduct>::table();
  table.int4_gemm = {};
  table.rounded_attention = VectorRoundedAttention<Avx2, Int16Pairs<Avx2, AvxVnniProduct, 6>>::table();
  return table;
}

}  // namespace textlite::kernels

#endif

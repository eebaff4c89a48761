// x86-64 with AVX-512 BF16, which no Mac has, without and with AMX. Like the device library's instruction
// sets, it calls no inline function of the standard library.
#include "tools/tune/bfloat16.h"

#if defined(__x86_64__) && !defined(__APPLE__)

// GCC 12 takes the deliberately undefined vectors in its own intrinsics for mistakes.
#pragma GCC diagnostic ignored "-Wuninitialized"
#include <immintrin.h>

#include "device/kernels/isa/amx.h"

namespace textlite::tune {
namespace {

constexpr int kTileRows = 6;
constexpr int kLanes = 16;
constexpr int kVectors = kPanelColumns / kLanes;

TEXTLITE_INLINE __mmask16 first_lanes(int64_t count) {
  return count >= kLanes ? 0xFFFF : count <= 0 ? 0 : (1U << count) - 1;
}

TEXTLITE_INLINE __m512i round_both(__m512 low, __m512 high) {
  return reinterpret_cast<__m512i>(_mm512_cvtne2ps_pbh(high, low));
}

TEXTLITE_INLINE void add_to(float* out, __m512 sums, int count, bool accumulates) {
  const __mmask16 lanes = first_lanes(count);
  _mm512_mask_storeu_ps(out, lanes, _mm512_maskz_loadu_ps(accumulates ? lanes : 0, out) + sums);
}

template <int kRows>
__attribute__((noinline)) void multiply_tile(const Bfloat16Tile& tile) {
  __m512 sums[kRows][kVectors];
  TEXTLITE_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) {
    sums[i / kVectors][i % kVectors] = _mm512_setzero_ps();
    __builtin_prefetch(tile.out + i / kVectors * tile.out_stride + i % kVectors * kLanes, 1, 2);
  }
  const int64_t pairs = tile.pairs;
  const uint32_t* left = tile.left;
  const uint32_t* panel = tile.panel;
  for (const uint32_t* end = left + pairs; left != end; ++left, panel += kPanelColumns) {
    __m512i right[kVectors];
    TEXTLITE_UNROLL
    for (int vector = 0; vector < kVectors; ++vector)
      right[vector] = _mm512_loadu_si512(panel + vector * kLanes);
    TEXTLITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const __m512i pair = _mm512_set1_epi32(static_cast<int>(left[row * pairs]));
      TEXTLITE_UNROLL
      for (int vector = 0; vector < kVectors; ++vector) {
        // With the intrinsic, GCC 12 copies every sum to another register on every step.
        __m512 sum = sums[row][vector];
        asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(pair), "v"(right[vector]));
        sums[row][vector] = sum;
      }
    }
  }
  TEXTLITE_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) {
    const int start = i % kVectors * kLanes;
    add_to(tile.out + i / kVectors * tile.out_stride + start, sums[i / kVectors][i % kVectors],
           tile.columns - start, tile.accumulates);
  }
}

template <int kRows>
void run_tile(const Bfloat16Tile& tile) {
  if constexpr (kRows > 1) {
    if (tile.rows < kRows) return run_tile<kRows - 1>(tile);
  }
  multiply_tile<kRows>(tile);
}

void run_in_matrix_unit(const Bfloat16Tile& given) {
  namespace amx = kernels::amx;
  const Bfloat16Tile tile = given;  // a copy, which the stores cannot change
  for (int column = 0; column < tile.columns; column += amx::kBlock) {
    const amx::Block<amx::Operands::Bfloat16> block(tile.rows);
    float* const out = tile.out + column;
    for (int row = 0; row < tile.rows; ++row) {
      __builtin_prefetch(out + row * tile.out_stride, 1, 2);
      __builtin_prefetch(out + row * tile.out_stride + kLanes, 1, 2);
    }
    for (int64_t pair = 0; pair < tile.pairs; pair += amx::kTileRows) {
      block.add_step(tile.left + pair, tile.pairs * sizeof(uint32_t),
                     tile.panel + pair * kPanelColumns + column, kPanelColumns * sizeof(uint32_t));
    }
    alignas(64) float sums[amx::kBlock][amx::kBlock];
    block.write(sums, sizeof sums[0]);
    for (int i = 0; i < 2 * tile.rows; ++i) {
      const int start = i % 2 * kLanes;
      add_to(out + i / 2 * tile.out_stride + start, _mm512_load_ps(&sums[i / 2][start]),
             tile.columns - column - start, tile.accumulates);
    }
  }
}

void pair_neighbours(const float* from, int64_t count, uint32_t* to) {
  for (; count >= 2 * kLanes; count -= 2 * kLanes, from += 2 * kLanes, to += kLanes)
    _mm512_storeu_si512(to, round_both(_mm512_loadu_ps(from), _mm512_loadu_ps(from + kLanes)));
  if (count == 0) return;
  const __m512 low = _mm512_maskz_loadu_ps(first_lanes(count), from);
  const __m512 high = _mm512_maskz_loadu_ps(first_lanes(count - kLanes), from + kLanes);
  _mm512_mask_storeu_epi32(to, first_lanes((count + 1) / 2), round_both(low, high));
}

void pair_rows(const float* first, const float* second, int count, uint32_t* to) {
  using Shorts = uint16_t __attribute__((vector_size(64)));
  constexpr Shorts kInterleave = {0, 16, 1, 17, 2,  18, 3,  19, 4,  20, 5,  21, 6,  22, 7,  23,
                                  8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31};
  TEXTLITE_UNROLL
  for (int start = 0; start < kPanelColumns; start += kLanes) {
    const __mmask16 lanes = first_lanes(count - start);
    const __m512 high =
        second != nullptr ? _mm512_maskz_loadu_ps(lanes, second + start) : _mm512_setzero_ps();
    const __m512i both = round_both(_mm512_maskz_loadu_ps(lanes, first + start), high);
    _mm512_storeu_si512(to + start, _mm512_permutexvar_epi16(reinterpret_cast<__m512i>(kInterleave), both));
  }
}

constexpr Bfloat16Kernels kInVectors{kTileRows, 1, run_tile<kTileRows>, pair_neighbours, pair_rows};
constexpr Bfloat16Kernels kInMatrixUnit{kernels::amx::kBlock, kernels::amx::kTileRows, run_in_matrix_unit,
                                        pair_neighbours, pair_rows};

}  // namespace

const Bfloat16Kernels* avx512_bfloat16_kernels(bool with_amx) {
  if (!__builtin_cpu_supports("avx512bf16")) return nullptr;
  return with_amx ? &kInMatrixUnit : &kInVectors;
}

}  // namespace textlite::tune

#else

const textlite::tune::Bfloat16Kernels* textlite::tune::avx512_bfloat16_kernels(bool /*with_amx*/) {
  return nullptr;
}

#endif

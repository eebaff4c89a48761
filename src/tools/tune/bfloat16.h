#pragma once

#include <cstddef>
#include <cstdint>

// The contracts of the bfloat16 GEMM's kernels. A uint32_t holds two neighbours along the depth.

namespace textlite::tune {

inline constexpr int kPanelColumns = 64;

/// out (+)= left x panel, summed in float32.
struct Bfloat16Tile {
  /// [rows][pairs]
  const uint32_t* left = nullptr;
  /// [pairs][kPanelColumns]
  const uint32_t* panel = nullptr;
  int64_t pairs = 0;
  float* out = nullptr;
  int64_t out_stride = 0;
  int rows = 0;
  int columns = 0;
  bool accumulates = false;
};

struct Bfloat16Kernels {
  /// The most rows in a tile. So many must be readable.
  int rows;
  /// A tile's pairs are a multiple of this.
  int pair_group;
  void (*run)(const Bfloat16Tile& tile);
  /// Rounds `count` neighbours. An odd one out is paired with zero.
  void (*pair_neighbours)(const float* from, int64_t count, uint32_t* to);
  /// Pairs two rows of up to kPanelColumns values, and writes kPanelColumns pairs. `second` may be null.
  void (*pair_rows)(const float* first, const float* second, int count, uint32_t* to);
};

/// Null unless the processor has AVX-512 BF16. Call it only on one that has AVX-512.
const Bfloat16Kernels* avx512_bfloat16_kernels(bool with_amx);

}  // namespace textlite::tune

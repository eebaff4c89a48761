#pragma once

#include "device/kernels/vector/lanes.h"

// AMX's instructions, for use within a MatrixUnitScope. GCC 12's intrinsics do not say that they read memory.

namespace textlite::kernels::amx {

/// Each of the eight tiles is set up with this many rows and bytes.
inline constexpr int kTileRows = 16;
inline constexpr int kTileBytes = 64;
/// A block is two tiles by two, of 32-bit sums.
inline constexpr int kBlock = 2 * kTileRows;

enum class Operands { Bytes, Bfloat16 };

/// The sums of one block, in tiles 0 to 3. Strides are in bytes. With at most kTileRows rows, the lower two
/// tiles stay idle.
template <Operands kOperands>
class Block {
 public:
  TEXTLITE_INLINE explicit Block(int rows) : is_tall_(rows > kTileRows) {
    asm volatile("tilezero %%tmm0; tilezero %%tmm1; tilezero %%tmm2; tilezero %%tmm3" ::);
  }

  /// Adds the product of kTileBytes of each left row with kTileRows rows of the right side, which hold four
  /// bytes for each column. Bytes are unsigned on the left and signed on the right.
  TEXTLITE_INLINE void add_step(const void* left, size_t left_stride, const void* right,
                                size_t right_stride) const {
    load<4>(left, left_stride);
    load<6>(right, right_stride);
    multiply<0, 4, 6>();
    load<7>(static_cast<const char*>(right) + kTileBytes, right_stride);
    multiply<1, 4, 7>();
    if (!is_tall_) return;
    load<5>(static_cast<const char*>(left) + kTileRows * left_stride, left_stride);
    multiply<2, 5, 6>();
    multiply<3, 5, 7>();
  }

  /// Writes whole tiles.
  TEXTLITE_INLINE void write(void* to, size_t stride) const {
    char* const upper = static_cast<char*>(to);
    store<0>(upper, stride);
    store<1>(upper + kTileBytes, stride);
    if (!is_tall_) return;
    store<2>(upper + kTileRows * stride, stride);
    store<3>(upper + kTileRows * stride + kTileBytes, stride);
  }

 private:
  template <int kTile>
  static TEXTLITE_INLINE void load(const void* from, size_t stride) {
    // Weights only pass through the first-level cache, and so leave the rows in it.
    if constexpr (kOperands == Operands::Bytes && kTile >= 6) {
      asm volatile("tileloaddt1 (%0,%1,1), %%tmm%c2" ::"r"(from), "r"(stride), "i"(kTile) : "memory");
    } else {
      asm volatile("tileloadd (%0,%1,1), %%tmm%c2" ::"r"(from), "r"(stride), "i"(kTile) : "memory");
    }
  }
  template <int kTile>
  static TEXTLITE_INLINE void store(void* to, size_t stride) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,1)" ::"r"(to), "r"(stride), "i"(kTile) : "memory");
  }
  template <int kSums, int kLeft, int kRight>
  static TEXTLITE_INLINE void multiply() {
    if constexpr (kOperands == Operands::Bytes) {
      asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(kSums), "i"(kLeft), "i"(kRight));
    } else {
      asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(kSums), "i"(kLeft), "i"(kRight));
    }
  }

  bool is_tall_;
};

}  // namespace textlite::kernels::amx

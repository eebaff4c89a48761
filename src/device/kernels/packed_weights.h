#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "device/base/bytes.h"
#include "device/base/thread_pool.h"
#include "device/graph/dtype.h"
#include "device/kernels/kernel_table.h"
#include "device/kernels/weight_arena.h"

namespace textlite::kernels {

/// Beyond this depth, a sum of int8 products could overflow 32 bits.
inline constexpr int32_t kMaxIntegerDepth = 65536;
/// Integer rows and weights are padded to this depth, and blocks of weights are a multiple of it.
inline constexpr int32_t kDepthPadding = 16;

/// A layer's weights as a file holds them: for each output column, `depth` values in a row.
struct WeightSource {
  Bytes data;
  DType type = DType::Float32;  // Float32, Float16, Int8 or Int4
  int32_t columns = 0;
  int32_t depth = 0;
  /// Columns of `data` to pass over, for one group of a convolution.
  int32_t skipped_columns = 0;
  /// Optional, for Float32: a column has `depth` values for each of these, and its weights are their weighted
  /// sum.
  std::vector<float> tap_factors;

  /// Integer weights have a scale for each column, or a float16 scale for each block of each column.
  std::vector<float> scales;
  int32_t block_size = 0;
  Bytes block_scales;

  /// One for each column, or none.
  std::vector<float> bias;
};

/// The left side of a product: floats, or for integer weights quantized rows in the tiles' RowFormat.
struct GemmRows {
  const void* data = nullptr;
  size_t stride = 0;  // in bytes
  int64_t count = 0;
  const RowScale* scales = nullptr;
};

/// A packed panel, and what will be read after it.
struct Panel {
  const uint8_t* data = nullptr;
  const uint8_t* upcoming = nullptr;

  const float* bias() const { return reinterpret_cast<const float*>(data); }
};

/// Weights rearranged into panels: a tile's width of columns, stored in the order that the tile reads them.
class PackedWeights {
 public:
  PackedWeights(WeightSource source, std::shared_ptr<WeightArena> arena,
                const KernelTable& table = active_kernels());

  int32_t columns() const { return source_.columns; }
  int32_t depth() const { return source_.depth; }
  bool is_integer() const { return source_.type == DType::Int8 || source_.type == DType::Int4; }
  /// They depend only on the weights' type and blocks, and say how to prepare the rows.
  const Int8GemmKernels& integer_tiles() const { return int8_gemm_; }
  int32_t panel_columns() const { return panel_columns_; }
  int32_t panels() const { return (columns() + panel_columns_ - 1) / panel_columns_; }
  int32_t columns_in(int32_t panel) const;

  /// Packs all panels once, and lets go of the file's pages. Safe to call from several threads. `scratch`
  /// has a part of `scratch_stride` bytes for each thread.
  void pack(ThreadPool& threads, uint8_t* scratch, size_t scratch_stride) const;

  /// True only once. Filling fresh memory takes longer than a run, so a first answer comes sooner if each
  /// panel is packed only into the cache, by `borrow_panel`; and a program that wants one answer never pays.
  bool is_first_use() const { return !used_.load(std::memory_order_relaxed) && !used_.exchange(true); }

  /// After `pack`.
  Panel packed_panel(int32_t index) const;
  Panel borrow_panel(int32_t index, uint8_t* scratch) const;

  /// `output` is that of the panel's first tile, but for `rows`. `scratch` may be `borrow_panel`'s.
  /// Integer weights need a MatrixUnitScope.
  void multiply(const GemmRows& rows, const Panel& panel, const TileEpilogue& output, uint8_t* scratch) const;

  /// What each of these needs, on a 64-byte boundary.
  uint64_t scratch_bytes() const { return work_bytes() + layout_.size; }

 private:
  /// Float panels are multiplied in pieces of this depth, so that two fit in the second-level cache.
  static constexpr int32_t kFloatDepthBlock = 768;

  /// Offsets from a panel's start. Its bias stands first.
  struct PanelLayout {
    size_t sums = 0;
    /// A float for each column; or zeros, where the blocks have scales of their own.
    size_t scales = 0;
    /// For each block of each column, its float16 scale, or else its multiplier of the column's scale.
    size_t blocks = 0;
    /// If the tiles have `find_large_sums`, and the weights are int8 without blocks.
    size_t large_sums = 0;
    size_t weights = 0;
    size_t size = 0;
  };

  int32_t padded_depth() const;
  int32_t blocks() const { return source_.block_size ? depth() / source_.block_size : 0; }
  uint64_t work_bytes() const;

  void pack_panel(int32_t index, uint8_t* panel, uint8_t* work) const;
  const uint8_t* sum_taps(int32_t index, float* work) const;
  void pack_integers(int32_t index, uint8_t* panel, int8_t* work) const;
  void pack_block_scales(int32_t index, uint8_t* panel, const int8_t* interleaved) const;
  bool pack_as_multipliers(int32_t index, uint8_t* panel) const;

  void multiply_floats(const GemmRows& rows, const Panel& panel, const TileEpilogue& output,
                       float* work) const;
  void widen_down_rows(FloatTile tile, int64_t rows, const uint16_t* halves, float* work) const;
  Nibbles nibbles_of(const uint8_t* panel, bool has_multipliers) const;
  void multiply_integers(const GemmRows& rows, const Panel& panel, const TileEpilogue& output,
                         int8_t* work) const;

  WeightSource source_;
  const ElementwiseKernels& elementwise_;
  const FloatGemmKernels& float_gemm_;
  bool has_int4_tiles_;
  const Int8GemmKernels& int8_gemm_;
  int32_t panel_columns_;
  PanelLayout layout_;
  std::shared_ptr<WeightArena> arena_;
  size_t offset_;
  mutable std::atomic<bool> used_ = false;
  mutable std::once_flag packed_once_;
  mutable uint8_t* packed_ = nullptr;
};

}  // namespace textlite::kernels

#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "base/bytes.h"
#include "base/thread_pool.h"
#include "graph/dtype.h"
#include "kernels/tiles.h"
#include "kernels/weight_arena.h"

namespace textlite::kernels {

/// Beyond this depth, a sum of int8 products could overflow 32 bits.
inline constexpr int32_t kMaxIntegerDepth = 65536;
/// Integer rows and weights are padded to this depth, and blocks of weights are a multiple of it.
inline constexpr int32_t kDepthPadding = 8;

/// A layer's weights as a file holds them: for each output column, `depth` values in a row.
struct WeightSource {
  Bytes data;
  DType type = DType::Float32;  // Float32, Float16, Int8 or Int4
  int32_t columns = 0;
  int32_t depth = 0;
  /// Columns of `data` to pass over, for one group of a convolution.
  int32_t skipped_columns = 0;

  /// Integer weights have a scale for each column, or a float16 scale for each block of each column.
  std::vector<float> scales;
  int32_t block_size = 0;
  Bytes block_scales;

  /// One for each column, or none.
  std::vector<float> bias;
};

/// The left side of a product: floats, or for integer weights quantized rows in the tiles' RowFormat.
struct Rows {
  const void* data = nullptr;
  size_t stride = 0;  // in bytes
  int64_t count = 0;
  const RowScale* scales = nullptr;
};

/// Weights rearranged into panels: a tile's width of columns, stored in the order that the tile reads them.
class PackedWeights {
 public:
  PackedWeights(WeightSource source, std::shared_ptr<WeightArena> arena, Isa isa = active_isa());

  int32_t columns() const { return source_.columns; }
  int32_t depth() const { return source_.depth; }
  bool is_integer() const { return source_.type == DType::Int8 || source_.type == DType::Int4; }
  int32_t panel_columns() const { return panel_columns_; }
  int32_t panels() const { return (columns() + panel_columns_ - 1) / panel_columns_; }
  int32_t columns_in(int32_t panel) const;

  /// Packs on the first call, and lets go of the file's pages. Safe to call from several threads.
  void prepare(ThreadPool& threads) const;

  /// What `multiply` needs, on a 64-byte boundary.
  size_t scratch_bytes() const;
  /// These need `prepare` first. The product's `output` is that of its first tile, but for `rows`.
  const float* bias_of(int32_t panel) const { return reinterpret_cast<const float*>(panel_data(panel)); }
  void multiply(const Rows& rows, int32_t panel, const TileOutput& output, void* scratch) const;

 private:
  /// Four-bit weights are expanded into the top of a byte, where they need no sign extension.
  static constexpr int32_t kNibbleMagnification = 16;

  /// Offsets from a panel's start. Its bias stands first.
  struct PanelLayout {
    size_t scales = 0;
    size_t sums = 0;
    size_t weights = 0;
    size_t size = 0;
  };

  int32_t padded_depth() const;
  uint8_t* panel_data(int32_t panel) const { return packed_ + panel * layout_.size; }

  void pack_panel(int32_t panel, std::vector<int8_t>& scratch) const;
  void pack_integers(int32_t panel, std::vector<int8_t>& scratch) const;
  void pack_scales(int32_t panel, const int8_t* values, int32_t magnification) const;

  void multiply_floats(const Rows& rows, int32_t panel, const TileOutput& output, float* scratch) const;
  void multiply_integers(const Rows& rows, int32_t panel, const TileOutput& output, int8_t* scratch) const;

  WeightSource source_;
  Isa isa_;
  const FloatTiles& float_tiles_;
  const Int8Tiles& int8_tiles_;
  int32_t panel_columns_;
  PanelLayout layout_;
  std::shared_ptr<WeightArena> arena_;
  size_t offset_;
  mutable std::once_flag prepared_;
  mutable uint8_t* packed_ = nullptr;
};

}  // namespace textlite::kernels

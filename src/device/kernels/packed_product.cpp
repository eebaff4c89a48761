// Multiplying by packed panels. Each panel stays in the cache while every row passes over it, and meanwhile
// the tiles fetch the next one.
#include <array>

#include "device/kernels/elementwise.h"
#include "device/kernels/packed_weights.h"
#include "device/kernels/tiling.h"

namespace textlite::kernels {
namespace {

/// Spreads the fetching of `bytes` over all steps of all tiles, so that it never crowds out their own loads.
Prefetch spread_prefetch(const uint8_t* from, size_t bytes, int64_t tiles, int64_t steps) {
  const size_t step = divide_up(bytes, std::max<int64_t>(tiles * steps, 1));
  return {reinterpret_cast<const char*>(from), std::min(step, kCacheLine)};
}

}  // namespace

void PackedWeights::multiply(const Rows& rows, const Panel& panel, const TileOutput& output,
                             uint8_t* scratch) const {
  if (is_integer()) return multiply_integers(rows, panel, output, reinterpret_cast<int8_t*>(scratch));
  multiply_floats(rows, panel, output, reinterpret_cast<float*>(scratch));
}

void PackedWeights::multiply_floats(const Rows& rows, const Panel& panel, const TileOutput& output,
                                    float* work) const {
  const size_t step_bytes = byte_size(source_.type, panel_columns_);
  const int64_t blocks = divide_up(depth(), kFloatDepthBlock);
  for (int64_t block = 0; block < blocks; ++block) {
    const int64_t start = part_start(depth(), blocks, block);
    const auto steps = static_cast<int>(part_start(depth(), blocks, block + 1) - start);
    const uint8_t* const weights = panel.data + layout_.weights + start * step_bytes;
    FloatTile tile{
        .left = static_cast<const float*>(rows.data) + start,
        .left_stride = rows.stride / sizeof(float),
        .right = reinterpret_cast<const float*>(weights),
        .right_stride = static_cast<size_t>(panel_columns_),
        .depth = steps,
        .prefetch = spread_prefetch(block + 1 < blocks ? weights + steps * step_bytes : panel.upcoming,
                                    steps * step_bytes, divide_up(rows.count, float_tiles_.rows), steps),
        .output = output};
    if (source_.type == DType::Float16) {
      elementwise(isa_).widen_float16(reinterpret_cast<const uint16_t*>(weights), work,
                                      size_t{1} * steps * panel_columns_);
      tile.right = work;
    }
    if (block > 0) {
      tile.output.bias = nullptr;
      tile.output.addend = output.out;
      tile.output.addend_stride = output.stride;
    }
    if (block + 1 < blocks) tile.output.activation = TileActivation::None;
    run_down_rows(float_tiles_, tile, rows.count);
  }
}

void PackedWeights::expand_nibbles(const uint8_t* panel, bool has_multipliers, int8_t* out) const {
  static constexpr auto kOnes = [] {
    std::array<uint16_t, 2 * kMaxTileColumns> ones{};  // a vector may be read from any column on
    ones.fill(1);
    return ones;
  }();
  const int parts = has_multipliers ? blocks() : 1;
  int8_tiles_.expand_nibbles(
      {.pairs = panel + layout_.weights,
       .blocks = parts,
       .steps_in_block = padded_depth() / int8_tiles_.depth_group / parts,
       .multipliers =
           has_multipliers ? reinterpret_cast<const uint16_t*>(panel + layout_.blocks) : kOnes.data()},
      out);
}

void PackedWeights::multiply_integers(const Rows& rows, const Panel& panel, const TileOutput& output,
                                      int8_t* work) const {
  const uint8_t* const data = panel.data;
  const int steps = padded_depth() / int8_tiles_.depth_group;
  Int8Tile tile{.left_stride = rows.stride,
                .weights = reinterpret_cast<const int8_t*>(data + layout_.weights),
                .steps = steps,
                .column_scales = reinterpret_cast<const float*>(data + layout_.scales),
                .column_sums = reinterpret_cast<const int32_t*>(data + layout_.sums),
                .block_scales = reinterpret_cast<const uint16_t*>(data + layout_.blocks),
                .real_column_sums = reinterpret_cast<const float*>(data + layout_.sums),
                .prefetch = spread_prefetch(panel.upcoming, layout_.size,
                                            divide_up(rows.count, int8_tiles_.rows), steps),
                .output = output};
  const bool has_multipliers = blocks() > 0 && tile.column_scales[0] != 0;
  if (!has_multipliers) tile.steps_in_block = source_.block_size / int8_tiles_.depth_group;
  if (source_.type == DType::Int4) {
    expand_nibbles(data, has_multipliers, work);
    tile.weights = work;
  }
  for_each_row_tile(rows.count, int8_tiles_.rows, [&](int64_t first, int count) {
    tile.left = static_cast<const char*>(rows.data) + first * rows.stride;
    tile.row_scales = rows.scales + first;
    tile.output.rows = count;
    tile.output.out = output.out + first * output.stride;
    if (output.addend) tile.output.addend = output.addend + first * output.addend_stride;
    int8_tiles_.run(tile);
    tile.prefetch.from += tile.prefetch.step * steps;
  });
}

}  // namespace textlite::kernels

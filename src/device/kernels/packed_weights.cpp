// Packing weights into panels, and the GEMM over them. Each panel stays in the cache while every row passes
// over it, and meanwhile the microkernels prefetch the next one.
#include "device/kernels/packed_weights.h"

#include <array>
#include <cstring>
#include <numeric>

#include "device/base/half.h"
#include "device/base/sizes.h"
#include "device/kernels/elementwise.h"
#include "device/kernels/gemm.h"

namespace textlite::kernels {
namespace {

/// A prefetch is dropped where a mapped file's page was never touched.
void touch_pages(std::span<const uint8_t> bytes) {
  constexpr size_t kSmallestPage = 4096;
  for (size_t i = 0; i < bytes.size(); i += kSmallestPage)
    (void)*static_cast<const volatile uint8_t*>(&bytes[i]);
}

void unpack_nibbles(const uint8_t* __restrict pairs, int64_t first, int32_t count, int8_t* __restrict out) {
  const auto low = [](uint8_t pair) { return static_cast<int8_t>(((pair & 0xF) ^ 8) - 8); };
  const int8_t* const end = out + count;
  pairs += first / 2;
  if (first % 2 != 0) *out++ = low(*pairs++ >> 4);
  // A count that the compiler knows lets it vectorize.
  constexpr int kChunk = 16;
  for (; end - out >= 2 * kChunk; pairs += kChunk, out += 2 * kChunk) {
    for (int i = 0; i < kChunk; ++i) out[2 * i] = low(pairs[i]), out[2 * i + 1] = low(pairs[i] >> 4);
  }
  for (int i = 0; i < end - out; ++i) out[i] = low(pairs[i / 2] >> (i % 2 * 4));
}

/// Makes `Nibbles::pairs`.
void pair_steps(const int8_t* __restrict in, int steps, size_t step_bytes, uint8_t* __restrict out) {
  constexpr size_t kChunk = 16;
  for (int step = 0; step < steps; step += 2, in += step_bytes) {
    for (const int8_t* end = in + step_bytes; in != end; in += kChunk, out += kChunk) {
      for (size_t i = 0; i < kChunk; ++i) out[i] = (in[i] + 8) | (in[i + step_bytes] + 8) << 4;
    }
  }
}

/// A positive, finite float16 as a count of the smallest one. 0 for any other.
uint64_t in_smallest_halves(uint16_t half) {
  const int exponent = half >> 10;
  if (exponent >= 31) return 0;
  return exponent == 0 ? half : uint64_t{(half & 0x3FFU) | 0x400U} << (exponent - 1);
}

/// The largest unit of which each scale is a small whole multiple, or 0.
float common_unit(std::span<const uint16_t> scales) {
  uint64_t unit = 0;
  uint64_t largest = 0;
  for (const uint16_t half : scales) {
    const uint64_t scale = in_smallest_halves(half);
    if (unit == 0 || scale % unit != 0) unit = std::gcd(unit, scale);
    largest = std::max(largest, scale);
    if (scale == 0 || largest > kMaxNibbleMultiplier * unit) return 0;
  }
  return static_cast<float>(unit) * 0x1p-24F;
}

bool suits_int4_tiles(const WeightSource& source, const KernelTable& table) {
  return table.int4_gemm.run != nullptr && source.type == DType::Int4 && source.block_size > 0 &&
         source.block_size % kShortSumDepth == 0;
}

/// Spreads the fetching of `bytes` over all steps of all tiles, so that it never crowds out their own loads.
Prefetch spread_prefetch(const uint8_t* from, size_t bytes, int64_t tiles, int64_t steps) {
  const size_t step = divide_up(bytes, std::max<int64_t>(tiles * steps, 1));
  return {reinterpret_cast<const char*>(from), std::min(step, kCacheLine)};
}

}  // namespace

PackedWeights::PackedWeights(WeightSource source, std::shared_ptr<WeightArena> arena,
                             const KernelTable& table)
    : source_(std::move(source)),
      elementwise_(table.elementwise),
      float_gemm_(table.float_gemm),
      has_int4_tiles_(suits_int4_tiles(source_, table)),
      int8_gemm_(has_int4_tiles_ ? table.int4_gemm : table.int8_gemm),
      panel_columns_(is_integer() ? int8_gemm_.columns : float_gemm_.columns),
      arena_(std::move(arena)) {
  const size_t row_of_floats = panel_columns_ * sizeof(float);
  layout_.weights = row_of_floats;
  if (is_integer()) {
    layout_.sums = row_of_floats;
    layout_.scales = layout_.sums + row_of_floats;
    layout_.blocks = layout_.scales + row_of_floats;
    layout_.weights = checked_size(
        round_up(layout_.blocks + int64_t{sizeof(uint16_t)} * blocks() * panel_columns_, kCacheLine));
    if (int8_gemm_.find_large_sums && source_.type == DType::Int8 && blocks() == 0) {
      layout_.large_sums = layout_.weights;
      layout_.weights += round_up(sizeof(LargeSums), kCacheLine);
    }
  }
  layout_.size = layout_.weights + byte_size(source_.type, int64_t{padded_depth()} * panel_columns_);
  offset_ = arena_->reserve(uint64_t{layout_.size} * panels());
}

int32_t PackedWeights::padded_depth() const {
  return is_integer() ? static_cast<int32_t>(round_up(depth(), kDepthPadding)) : depth();
}

int32_t PackedWeights::columns_in(int32_t panel) const {
  return std::min(panel_columns_, columns() - panel * panel_columns_);
}

uint64_t PackedWeights::work_bytes() const {
  if (source_.type == DType::Float16) return sizeof(float) * kFloatDepthBlock * panel_columns_;
  if (!source_.tap_factors.empty()) return uint64_t{sizeof(float)} * depth() * panel_columns_;
  return is_integer() ? uint64_t{2} * padded_depth() * panel_columns_ : 0;
}

void PackedWeights::pack(ThreadPool& threads, uint8_t* scratch, size_t scratch_stride) const {
  std::call_once(packed_once_, [&] {
    packed_ = arena_->data() + offset_;
    threads.for_each(panels(), [&](int64_t index, int thread) {
      uint8_t* const panel = packed_ + index * layout_.size;
      pack_panel(static_cast<int32_t>(index), panel, scratch + thread * scratch_stride);
      if (layout_.large_sums == 0) return;
      *reinterpret_cast<LargeSums*>(panel + layout_.large_sums) = int8_gemm_.find_large_sums(
          reinterpret_cast<const int8_t*>(panel + layout_.weights), padded_depth() / int8_gemm_.depth_group);
    });
    source_.data.release_pages();
    source_.block_scales.release_pages();
  });
}

Panel PackedWeights::packed_panel(int32_t index) const {
  const uint8_t* const data = packed_ + index * layout_.size;
  return {data, data + layout_.size};
}

Panel PackedWeights::borrow_panel(int32_t index, uint8_t* scratch) const {
  uint8_t* const data = scratch + work_bytes();
  pack_panel(index, data, scratch);
  const int64_t next_column = source_.skipped_columns + int64_t{index} * panel_columns_ + columns_in(index);
  const auto rest = source_.data.view().subspan(byte_size(source_.type, next_column * depth()));
  touch_pages(rest.first(std::min(rest.size(), layout_.size)));
  return {data, rest.data()};
}

void PackedWeights::pack_panel(int32_t index, uint8_t* panel, uint8_t* work) const {
  const int32_t first = index * panel_columns_;
  std::memset(panel, 0, columns_in(index) < panel_columns_ ? layout_.size : layout_.weights);
  if (!source_.bias.empty()) std::memcpy(panel, &source_.bias[first], columns_in(index) * sizeof(float));
  if (is_integer()) return pack_integers(index, panel, reinterpret_cast<int8_t*>(work));

  const size_t stride = byte_size(source_.type, depth());
  const auto transpose = source_.type == DType::Float32 ? float_gemm_.transpose : transpose_items<uint16_t>;
  const uint8_t* const values = source_.tap_factors.empty()
                                    ? source_.data.data() + (source_.skipped_columns + first) * stride
                                    : sum_taps(index, reinterpret_cast<float*>(work));
  transpose(values, stride, columns_in(index), depth(), panel + layout_.weights,
            byte_size(source_.type, panel_columns_));
}

const uint8_t* PackedWeights::sum_taps(int32_t index, float* work) const {
  const int64_t first = source_.skipped_columns + index * panel_columns_;
  const float* tap = source_.data.as<float>().data() + first * depth() * source_.tap_factors.size();
  std::fill_n(work, int64_t{columns_in(index)} * depth(), 0.0F);
  for (int64_t column = 0; column < columns_in(index); ++column) {
    for (const float factor : source_.tap_factors) {
      if (factor != 0) elementwise_.add_scaled(tap, factor, work + column * depth(), depth());
      tap += depth();
    }
  }
  return reinterpret_cast<const uint8_t*>(work);
}

void PackedWeights::pack_integers(int32_t index, uint8_t* panel, int8_t* work) const {
  const bool nibbles = source_.type == DType::Int4;
  const int32_t stride = padded_depth();
  const size_t panel_bytes = size_t{1} * stride * panel_columns_;
  const int64_t first_value = int64_t{source_.skipped_columns + index * panel_columns_} * depth();

  // The panel's columns as bytes, a padded row each.
  const int8_t* values = source_.data.as<int8_t>().data() + (nibbles ? 0 : first_value);
  if (nibbles || stride != depth()) {
    std::memset(work, 0, 2 * panel_bytes);
    for (int64_t column = 0; column < columns_in(index); ++column) {
      int8_t* const row = &work[column * stride];
      if (nibbles) {
        unpack_nibbles(source_.data.data(), first_value + column * depth(), depth(), row);
      } else {
        std::memcpy(row, values + column * depth(), depth());
      }
    }
    values = work;
  }

  const int group = int8_gemm_.depth_group;
  const auto transpose = group == 4   ? float_gemm_.transpose
                         : group == 2 ? transpose_items<uint16_t>
                                      : transpose_items<uint64_t>;
  uint8_t* const weights = panel + layout_.weights;
  int8_t* const interleaved = nibbles ? &work[panel_bytes] : reinterpret_cast<int8_t*>(weights);
  transpose(values, stride, columns_in(index), stride / group, interleaved,
            size_t{1} * panel_columns_ * group);
  if (nibbles) pair_steps(interleaved, stride / group, size_t{1} * panel_columns_ * group, weights);
  if (blocks() > 0) return pack_block_scales(index, panel, interleaved);
  std::memcpy(panel + layout_.scales, &source_.scales[int64_t{index} * panel_columns_],
              columns_in(index) * sizeof(float));
  int8_gemm_.sum_columns(interleaved, stride / group, reinterpret_cast<int32_t*>(panel + layout_.sums));
}

/// If a column's scales are small multiples of one unit, as our quantizer makes them, its four-bit weights
/// times those multiples are exactly int8 weights with one scale. That saves scaling the sums of each block.
bool PackedWeights::pack_as_multipliers(int32_t index, uint8_t* panel) const {
  if (source_.type != DType::Int4 || has_int4_tiles_) return false;
  const auto scales_of = [&](int64_t column) {
    return source_.block_scales.as<uint16_t>().subspan((int64_t{index} * panel_columns_ + column) * blocks(),
                                                       blocks());
  };
  std::array<float, kMaxTileColumns> units{};
  for (int32_t column = 0; column < columns_in(index); ++column) {
    units[column] = common_unit(scales_of(column));
    if (units[column] == 0) return false;
  }
  std::memcpy(panel + layout_.scales, units.data(), panel_columns_ * sizeof(float));
  for (int32_t column = 0; column < columns_in(index); ++column) {
    uint16_t* multiplier = reinterpret_cast<uint16_t*>(panel + layout_.blocks) + column;
    for (const uint16_t scale : scales_of(column)) {
      *multiplier = static_cast<uint16_t>(float16_to_float(scale) / units[column]);
      multiplier += panel_columns_;
    }
  }
  return true;
}

void PackedWeights::pack_block_scales(int32_t index, uint8_t* panel, const int8_t* interleaved) const {
  const int32_t columns = columns_in(index);
  auto* entries = reinterpret_cast<uint16_t*>(panel + layout_.blocks);
  const bool has_multipliers = pack_as_multipliers(index, panel);
  if (!has_multipliers) {
    transpose_items<uint16_t>(
        &source_.block_scales.as<uint16_t>()[int64_t{index} * panel_columns_ * blocks()],
        blocks() * sizeof(uint16_t), columns, blocks(), entries, panel_columns_ * sizeof(uint16_t));
  }
  auto* const integer_sums = reinterpret_cast<int32_t*>(panel + layout_.sums);
  auto* const real_sums = reinterpret_cast<float*>(panel + layout_.sums);
  std::array<int32_t, kMaxTileColumns> sums{};
  for (int32_t block = 0; block < blocks(); ++block, entries += panel_columns_) {
    int8_gemm_.sum_columns(interleaved + int64_t{block} * source_.block_size * panel_columns_,
                           source_.block_size / int8_gemm_.depth_group, sums.data());
    for (int32_t column = 0; column < columns; ++column) {
      if (has_multipliers) {
        integer_sums[column] += entries[column] * sums[column];
      } else {
        real_sums[column] += float16_to_float(entries[column]) * static_cast<float>(sums[column]);
      }
    }
  }
}

void PackedWeights::multiply(const GemmRows& rows, const Panel& panel, const TileEpilogue& output,
                             uint8_t* scratch) const {
  if (is_integer()) return multiply_integers(rows, panel, output, reinterpret_cast<int8_t*>(scratch));
  multiply_floats(rows, panel, output, reinterpret_cast<float*>(scratch));
}

void PackedWeights::multiply_floats(const GemmRows& rows, const Panel& panel, const TileEpilogue& output,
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
                                    steps * step_bytes, divide_up(rows.count, float_gemm_.rows), steps),
        .output = output};
    if (block > 0) {
      tile.output.bias = nullptr;
      tile.output.addend = output.out;
      tile.output.addend_stride = output.stride;
    }
    if (block + 1 < blocks) tile.output.activation = TileActivation::None;
    if (source_.type == DType::Float16) {
      widen_down_rows(tile, rows.count, reinterpret_cast<const uint16_t*>(weights), work);
    } else {
      run_down_rows(float_gemm_, tile, rows.count);
    }
  }
}

void PackedWeights::widen_down_rows(FloatTile tile, int64_t rows, const uint16_t* halves, float* work) const {
  tile.right = work;
  if (float_gemm_.run_widening == nullptr || rows < float_gemm_.rows) {
    elementwise_.widen_float16(halves, work, size_t{1} * tile.depth * panel_columns_);
    return run_down_rows(float_gemm_, tile, rows);
  }
  tile.output.rows = float_gemm_.rows;
  float_gemm_.run_widening(tile, halves, work);
  tile.prefetch.from += tile.prefetch.step * tile.depth;
  run_down_rows(float_gemm_, tile, rows, float_gemm_.rows);
}

Nibbles PackedWeights::nibbles_of(const uint8_t* panel, bool has_multipliers) const {
  static constexpr auto kOnes = [] {
    std::array<uint16_t, 2 * kMaxTileColumns> ones{};  // a vector may be read from any column on
    ones.fill(1);
    return ones;
  }();
  const int parts = has_multipliers ? blocks() : 1;
  return {.pairs = panel + layout_.weights,
          .blocks = parts,
          .steps_in_block = padded_depth() / int8_gemm_.depth_group / parts,
          .multipliers =
              has_multipliers ? reinterpret_cast<const uint16_t*>(panel + layout_.blocks) : kOnes.data()};
}

void PackedWeights::multiply_integers(const GemmRows& rows, const Panel& panel, const TileEpilogue& output,
                                      int8_t* work) const {
  const uint8_t* const data = panel.data;
  const int steps = padded_depth() / int8_gemm_.depth_group;
  Int8Tile tile{.left_stride = rows.stride,
                .weights = reinterpret_cast<const int8_t*>(data + layout_.weights),
                .steps = steps,
                .column_scales = reinterpret_cast<const float*>(data + layout_.scales),
                .column_sums = reinterpret_cast<const int32_t*>(data + layout_.sums),
                .block_scales = reinterpret_cast<const uint16_t*>(data + layout_.blocks),
                .real_column_sums = reinterpret_cast<const float*>(data + layout_.sums),
                .prefetch = spread_prefetch(panel.upcoming, layout_.size,
                                            divide_up(rows.count, int8_gemm_.rows), steps),
                .upcoming_bytes = layout_.size,
                .output = output};
  const bool has_multipliers = blocks() > 0 && tile.column_scales[0] != 0;
  if (!has_multipliers) tile.steps_in_block = source_.block_size / int8_gemm_.depth_group;
  if (source_.type == DType::Int4) {
    tile.weights = work;
    if (int8_gemm_.run_on_nibbles) {
      tile.left = rows.data;
      tile.row_scales = rows.scales;
      tile.output.rows = static_cast<int>(rows.count);
      return int8_gemm_.run_on_nibbles(tile, nibbles_of(data, has_multipliers), work);
    }
    int8_gemm_.expand_nibbles(nibbles_of(data, has_multipliers), work);
  }
  // Centring costs about as much as one row.
  constexpr int64_t kRowsWorthCentring = 8;
  tile.large_sums = reinterpret_cast<const LargeSums*>(data + layout_.large_sums);
  if (layout_.large_sums != 0 && tile.large_sums->are_few && rows.count >= kRowsWorthCentring) {
    int8_gemm_.centre_sums(tile.weights, steps, work);
    tile.centres = work;
  }
  for_each_row_tile(rows.count, int8_gemm_.rows, [&](int64_t first, int count) {
    tile.left = static_cast<const char*>(rows.data) + first * rows.stride;
    tile.row_scales = rows.scales + first;
    tile.output.rows = count;
    tile.output.out = output.out + first * output.stride;
    if (output.addend) tile.output.addend = output.addend + first * output.addend_stride;
    int8_gemm_.run(tile);
    tile.prefetch.from += tile.prefetch.step * steps;
  });
}

}  // namespace textlite::kernels

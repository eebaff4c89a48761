// The layout of panels, and packing them. packed_product.cpp multiplies by them.
#include "kernels/packed_weights.h"

#include <array>
#include <cstring>

#include "base/half.h"
#include "kernels/tiling.h"

namespace textlite::kernels {
namespace {

/// to[item][row] = from[row][item]
template <typename Item>
void transpose_items(const void* from, size_t from_stride, int rows, int items, void* to, size_t to_stride) {
  for (int item = 0; item < items; ++item) {
    for (int row = 0; row < rows; ++row) {
      std::memcpy(static_cast<char*>(to) + item * to_stride + row * sizeof(Item),
                  static_cast<const char*>(from) + row * from_stride + item * sizeof(Item), sizeof(Item));
    }
  }
}

/// A prefetch is dropped where a mapped file's page was never touched.
void touch_pages(std::span<const uint8_t> bytes) {
  constexpr size_t kSmallestPage = 4096;
  for (size_t i = 0; i < bytes.size(); i += kSmallestPage)
    (void)*static_cast<const volatile uint8_t*>(&bytes[i]);
}

void magnify_nibbles(const uint8_t* pairs, int64_t first, int32_t count, int8_t* out) {
  for (int64_t i = first; i < first + count; ++i) {
    *out++ = static_cast<int8_t>(i % 2 == 0 ? pairs[i / 2] << 4 : pairs[i / 2] & 0xF0);
  }
}

/// The inverse of Int8Tiles::expand_nibbles.
void compress_nibbles(const int8_t* __restrict in, uint8_t* __restrict out, size_t out_bytes) {
  for (const uint8_t* end = out + out_bytes; out != end; out += kCacheLine, in += 2 * kCacheLine) {
    for (size_t i = 0; i < kCacheLine; ++i) {
      out[i] = static_cast<uint8_t>(in[i]) >> 4 | static_cast<uint8_t>(in[i + kCacheLine]);
    }
  }
}

}  // namespace

PackedWeights::PackedWeights(WeightSource source, std::shared_ptr<WeightArena> arena, Isa isa)
    : source_(std::move(source)),
      isa_(isa),
      float_tiles_(float_tiles(isa)),
      int8_tiles_(int8_tiles(isa)),
      panel_columns_(is_integer() ? int8_tiles_.columns : float_tiles_.columns),
      arena_(std::move(arena)) {
  const size_t row_of_floats = panel_columns_ * sizeof(float);
  layout_.weights = row_of_floats;
  if (is_integer()) {
    layout_.sums = row_of_floats;
    layout_.scales = layout_.sums + row_of_floats;
    const size_t blocks = source_.block_size ? depth() / source_.block_size : 0;
    const size_t scale_bytes = blocks ? blocks * panel_columns_ * sizeof(uint16_t) : row_of_floats;
    layout_.weights = round_up(layout_.scales + scale_bytes, kCacheLine);
  }
  layout_.size = layout_.weights + byte_size(source_.type, int64_t{padded_depth()} * panel_columns_);
  offset_ = arena_->reserve(layout_.size * panels());
}

int32_t PackedWeights::padded_depth() const {
  return is_integer() ? static_cast<int32_t>(round_up(depth(), kDepthPadding)) : depth();
}

int32_t PackedWeights::columns_in(int32_t panel) const {
  return std::min(panel_columns_, columns() - panel * panel_columns_);
}

size_t PackedWeights::work_bytes() const {
  if (source_.type == DType::Float16) return sizeof(float) * kFloatDepthBlock * panel_columns_;
  return is_integer() ? size_t{2} * padded_depth() * panel_columns_ : 0;
}

void PackedWeights::pack(ThreadPool& threads, uint8_t* scratch, size_t scratch_stride) const {
  std::call_once(packed_once_, [&] {
    packed_ = arena_->data() + offset_;
    threads.for_each(panels(), [&](int64_t index, int thread) {
      pack_panel(static_cast<int32_t>(index), packed_ + index * layout_.size,
                 scratch + thread * scratch_stride);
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
  const auto transpose = source_.type == DType::Float32 ? float_tiles_.transpose : transpose_items<uint16_t>;
  transpose(source_.data.data() + (source_.skipped_columns + first) * stride, stride, columns_in(index),
            depth(), panel + layout_.weights, byte_size(source_.type, panel_columns_));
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
        magnify_nibbles(source_.data.data(), first_value + column * depth(), depth(), row);
      } else {
        std::memcpy(row, values + column * depth(), depth());
      }
    }
    values = work;
  }

  const int group = int8_tiles_.depth_group;
  const auto transpose = group == 4   ? float_tiles_.transpose
                         : group == 2 ? transpose_items<uint16_t>
                                      : transpose_items<uint64_t>;
  uint8_t* const weights = panel + layout_.weights;
  void* const interleaved = nibbles ? static_cast<void*>(&work[panel_bytes]) : weights;
  transpose(values, stride, columns_in(index), stride / group, interleaved,
            size_t{1} * panel_columns_ * group);
  if (nibbles) compress_nibbles(&work[panel_bytes], weights, panel_bytes / 2);
  pack_scales(index, panel, static_cast<const int8_t*>(interleaved));
}

void PackedWeights::pack_scales(int32_t index, uint8_t* panel, const int8_t* interleaved) const {
  const int64_t first = int64_t{index} * panel_columns_;
  const int32_t columns = columns_in(index);
  const int32_t block_size = source_.block_size;
  if (block_size == 0) {
    const float magnification = source_.type == DType::Int4 ? kNibbleMagnification : 1;
    auto* const scales = reinterpret_cast<float*>(panel + layout_.scales);
    for (int32_t column = 0; column < columns; ++column)
      scales[column] = source_.scales[first + column] / magnification;
    return int8_tiles_.sum_columns(interleaved, padded_depth() / int8_tiles_.depth_group,
                                   reinterpret_cast<int32_t*>(panel + layout_.sums));
  }

  // Dividing a float16 scale could lose bits, so for blocks the product undoes the magnification.
  const int32_t blocks = depth() / block_size;
  auto* scales = reinterpret_cast<uint16_t*>(panel + layout_.scales);
  transpose_items<uint16_t>(&source_.block_scales.as<uint16_t>()[first * blocks], blocks * sizeof(uint16_t),
                            columns, blocks, scales, panel_columns_ * sizeof(uint16_t));
  auto* const real_sums = reinterpret_cast<float*>(panel + layout_.sums);
  std::array<int32_t, kMaxTileColumns> sums{};
  for (int32_t block = 0; block < blocks; ++block, scales += panel_columns_) {
    int8_tiles_.sum_columns(interleaved + int64_t{block} * block_size * panel_columns_,
                            block_size / int8_tiles_.depth_group, sums.data());
    for (int32_t column = 0; column < columns; ++column) {
      real_sums[column] += float16_to_float(scales[column]) * static_cast<float>(sums[column]);
    }
  }
}

}  // namespace textlite::kernels

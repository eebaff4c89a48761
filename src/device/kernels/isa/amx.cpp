// x86-64 with AVX-512 and Intel's matrix unit, AMX.
#if defined(__x86_64__)

#include "device/kernels/isa/amx.h"

#include "device/kernels/isa/avx512.h"
#include "device/kernels/kernel_table.h"
#include "device/kernels/vector/rounded_attention.h"

namespace textlite::kernels {
namespace {

using V = Avx512Vectors<struct AmxFile>;
using L = Lanes<V>;
using Float = V::Float;
using Int = V::Int;
using amx::kBlock;
using amx::kTileBytes;
using amx::kTileRows;

void claim(MatrixUnitState& before) {
  static constexpr MatrixUnitState kWholeTiles = [] {
    MatrixUnitState state{{1}};  // the palette, and further on each tile's bytes and rows
    for (int tile = 0; tile < 8; ++tile)
      state.bytes[16 + 2 * tile] = kTileBytes, state.bytes[48 + tile] = kTileRows;
    return state;
  }();
  asm volatile("sttilecfg %0" : "=m"(before));
  asm volatile("ldtilecfg %0" ::"m"(kWholeTiles));
}

/// A state of zeros releases the tiles, so that the system need not save them.
void restore(const MatrixUnitState& before) { asm volatile("ldtilecfg %0" ::"m"(before)); }

// The panels are those of AVX-512, and so is every bit of the results.
constexpr int kStepsInTile = kTileRows;
constexpr size_t kStepBytes = 4 * kMaxTileColumns;

/// Turns a block's sums into outputs, a few rows at a time: the vector units do that while the matrix unit
/// works on the next block.
template <TileActivation kActivation>
class BlockEpilogue {
 public:
  TEXTLITE_INLINE explicit BlockEpilogue(const Int8Tile& tile) : tile_(tile) {}

  TEXTLITE_INLINE void start(const int32_t* sums, int first_row, int rows, int first_column) {
    const TileEpilogue& output = tile_.output;
    sums_ = sums;
    scales_ = tile_.row_scales + first_row;
    rows_left_ = rows;
    out_ = output.out + first_row * output.stride + first_column;
    addend_ = output.addend ? output.addend + first_row * output.addend_stride + first_column : nullptr;
    TEXTLITE_UNROLL
    for (int half = 0; half < 2; ++half) {
      const int column = first_column + half * L::kCount;
      const int lanes = output.columns - column;
      lanes_[half] = lanes >= L::kCount ? 0xFFFF : lanes <= 0 ? 0 : (1U << lanes) - 1;
      column_sums_[half] = L::load<Int>(tile_.column_sums + column);
      column_scales_[half] = L::load(tile_.column_scales + column);
      bias_[half] = output.bias ? L::load(output.bias + column) : Float{};
    }
  }

  TEXTLITE_INLINE void write(int most_rows) {
    const size_t stride = tile_.output.stride;
    const size_t addend_stride = tile_.output.addend_stride;
    for (; most_rows > 0 && rows_left_ > 0; --most_rows, --rows_left_) {
      VectorMath<V>::Several<2> row;
      TEXTLITE_UNROLL
      for (int half = 0; half < 2; ++half) {
        const Int sum = L::load<Int>(sums_ + half * L::kCount) - column_sums_[half] * scales_->zero_point;
        Float& value = row.at[half];
        value =
            V::multiply_add(L::to_float(sum) * column_scales_[half], L::splat(scales_->scale), bias_[half]);
        if (addend_) value += _mm512_maskz_loadu_ps(lanes_[half], addend_ + half * L::kCount);
        if constexpr (kActivation == TileActivation::Relu) value = V::max(Float{}, value);
      }
      if constexpr (kActivation == TileActivation::Gelu) row = gelu_(row);
      _mm512_mask_storeu_ps(out_, lanes_[0], row.at[0]);
      _mm512_mask_storeu_ps(out_ + L::kCount, lanes_[1], row.at[1]);
      TEXTLITE_UNROLL
      for (int half = 0; half < 2; ++half) {
        __builtin_prefetch(out_ + kRowsAhead * stride + half * L::kCount, 1);
        if (addend_) __builtin_prefetch(addend_ + kRowsAhead * addend_stride + half * L::kCount);
      }
      sums_ += kBlock;
      ++scales_;
      out_ += stride;
      if (addend_) addend_ += addend_stride;
    }
  }

 private:
  static constexpr int kRowsAhead = 6;

  const Int8Tile& tile_;
  const decltype(VectorMath<V>::gelu_function()) gelu_ = VectorMath<V>::gelu_function();
  const int32_t* sums_ = nullptr;
  const RowScale* scales_ = nullptr;
  float* out_ = nullptr;
  const float* addend_ = nullptr;
  int rows_left_ = 0;
  __mmask16 lanes_[2] = {};
  Int column_sums_[2] = {};
  Float column_scales_[2] = {};
  Float bias_[2] = {};
};

/// Pulls the next panel into the second-level cache. Memory serves several streams faster than one.
class PanelFetcher {
 public:
  TEXTLITE_INLINE PanelFetcher(const char* from, size_t bytes, size_t calls)
      : next_(from), part_(bytes / kStreams), end_(from + part_), lines_(part_ / kCacheLine / calls + 1) {}

  TEXTLITE_INLINE void advance() {
    for (size_t line = 0; line < lines_ && next_ < end_; ++line, next_ += kCacheLine) {
      TEXTLITE_UNROLL
      for (size_t stream = 0; stream < kStreams; ++stream) __builtin_prefetch(next_ + stream * part_, 0, 2);
    }
  }

 private:
  static constexpr size_t kStreams = 8;
  const char* next_;
  size_t part_;
  const char* end_;
  size_t lines_;
};

constexpr size_t kTileOfWeights = kStepsInTile * kStepBytes;

/// Gives a panel's weights, one tile deep at a time.
class StoredWeights {
 public:
  TEXTLITE_INLINE explicit StoredWeights(const Int8Tile& tile)
      : weights_(tile.weights), whole_tiles_(tile.steps / kStepsInTile) {
    if (tile.steps % kStepsInTile == 0) return;
    __builtin_memset(last_, 0, sizeof last_);
    __builtin_memcpy(last_, weights_ + whole_tiles_ * kTileOfWeights, tile.steps % kStepsInTile * kStepBytes);
  }

  TEXTLITE_INLINE const int8_t* at(ptrdiff_t depth, int /*row*/, int column) const {
    return (depth < whole_tiles_ ? weights_ + depth * kTileOfWeights : last_) + 4 * column;
  }

 private:
  const int8_t* weights_;
  ptrdiff_t whole_tiles_;
  /// Filled up with zeros.
  alignas(kCacheLine) int8_t last_[kTileOfWeights];
};

/// The same from four bits. The first row of blocks expands each tile a turn before it is needed.
class ExpandedWeights {
 public:
  TEXTLITE_INLINE ExpandedWeights(const Int8Tile& tile, const Nibbles& nibbles, int8_t* work)
      : nibbles_(nibbles),
        work_(work),
        tiles_(tile.steps / kStepsInTile),
        // With no later rows to serve, a ring of four tiles stays in the first-level cache.
        ring_mask_(tile.output.rows <= kBlock ? 3 : -1) {}

  TEXTLITE_INLINE const int8_t* at(ptrdiff_t depth, int row, int column) {
    if (row == 0) {
      if (depth == 0) {
        multipliers_ = nibbles_.multipliers + column;
        steps_left_ = 0;
        expand(0, column);
      }
      if (depth + 1 < tiles_) expand(depth + 1, column);
    }
    return place_of(depth, column);
  }

 private:
  TEXTLITE_INLINE int8_t* place_of(ptrdiff_t depth, int column) const {
    return work_ + (depth & ring_mask_) * kTileOfWeights + 4 * column;
  }

  /// A nibble times its multiplier fits a byte, so one 16-bit product makes two of them.
  TEXTLITE_INLINE void expand(ptrdiff_t depth, int column) {
    const uint8_t* in = nibbles_.pairs + depth * kTileOfWeights / 2 + 4 * column;
    int8_t* out = place_of(depth, column);
    for (int step = 0; step < kStepsInTile;
         step += 2, steps_left_ -= 2, in += kStepBytes, out += 2 * kStepBytes) {
      if (steps_left_ == 0) start_block();
      TEXTLITE_UNROLL
      for (int i = 0; i < 4; ++i) {
        const int half = i % 2;
        const V::Shorts values = L::load<V::Shorts>(in + half * kTileBytes) >> (i / 2 * 4) & 0x0F0F;
        L::store(out + i / 2 * kStepBytes + half * kTileBytes,
                 reinterpret_cast<V::Bytes>(values * factors_[half]) - offsets_[half]);
      }
    }
  }

  TEXTLITE_INLINE void start_block() {
    TEXTLITE_UNROLL
    for (int half = 0; half < 2; ++half) {
      const Int by_column = V::load_wide(reinterpret_cast<const int16_t*>(multipliers_) + half * L::kCount);
      factors_[half] = reinterpret_cast<V::Shorts>(by_column | by_column << 16);
      offsets_[half] = reinterpret_cast<V::Bytes>(factors_[half] * 0x0808);
    }
    multipliers_ += kMaxTileColumns;
    steps_left_ = nibbles_.steps_in_block;
  }

  Nibbles nibbles_;
  int8_t* work_;
  ptrdiff_t tiles_;
  ptrdiff_t ring_mask_;
  const uint16_t* multipliers_ = nullptr;
  int steps_left_ = 0;
  V::Shorts factors_[2] = {};
  V::Bytes offsets_[2] = {};
};

template <TileActivation kActivation, typename Weights, typename... More>
__attribute__((noinline)) void multiply_blocks(const Int8Tile& given, const More&... more) {
  const Int8Tile tile = given;  // a copy, which the stores cannot change
  const int rows = tile.output.rows;
  const int depth_tiles = (tile.steps + kStepsInTile - 1) / kStepsInTile;
  Weights weights(tile, more...);
  const int blocks = (rows + kBlock - 1) / kBlock * ((tile.output.columns + kBlock - 1) / kBlock);
  const int rows_in_step = (kBlock + depth_tiles - 1) / depth_tiles;
  PanelFetcher fetcher(tile.prefetch.from, tile.upcoming_bytes, blocks * depth_tiles);

  alignas(kCacheLine) int32_t sums[kBlock * kBlock];
  BlockEpilogue<kActivation> epilogue(tile);
  for (int row = 0; row < rows; row += kBlock) {
    for (int column = 0; column < tile.output.columns; column += kBlock) {
      const int count = rows - row < kBlock ? rows - row : kBlock;
      const amx::Block<amx::Operands::Bytes> block(count);
      const char* const left = static_cast<const char*>(tile.left) + row * tile.left_stride;
      for (ptrdiff_t step = 0; step < depth_tiles; ++step) {
        block.add_step(left + step * kTileBytes, tile.left_stride, weights.at(step, row, column), kStepBytes);
        fetcher.advance();
        epilogue.write(rows_in_step);
      }
      block.write(sums, kBlock * sizeof(int32_t));
      epilogue.start(sums, row, count, column);
    }
  }
  epilogue.write(kBlock);
}

const Int8GemmKernels& vector_kernels() {
  static const Int8GemmKernels kernels = avx512_kernels().int8_gemm;
  return kernels;
}

void multiply_in_vectors(Int8Tile tile) {
  const Int8GemmKernels& vectors = vector_kernels();
  TileEpilogue& output = tile.output;
  for (int left = output.rows; left > 0; left -= vectors.rows) {
    output.rows = left < vectors.rows ? left : vectors.rows;
    vectors.run(tile);
    tile.left = static_cast<const char*>(tile.left) + output.rows * tile.left_stride;
    tile.row_scales += output.rows;
    output.out += output.rows * output.stride;
    if (output.addend) output.addend += output.rows * output.addend_stride;
  }
}

template <typename Weights, typename... More>
void multiply_in_tiles(const Int8Tile& tile, const More&... more) {
  switch (tile.output.activation) {
    case TileActivation::None:
      return multiply_blocks<TileActivation::None, Weights>(tile, more...);
    case TileActivation::Gelu:
      return multiply_blocks<TileActivation::Gelu, Weights>(tile, more...);
    case TileActivation::Relu:
      return multiply_blocks<TileActivation::Relu, Weights>(tile, more...);
  }
}

/// Scales for each block would stop the tiles too often, and a small layer with a row or two leaves them
/// idle.
bool suits_tiles(const Int8Tile& tile) {
  return tile.steps_in_block == 0 && (tile.output.rows > 2 || tile.steps >= 4 * kStepsInTile);
}

void multiply_bytes(const Int8Tile& tile) {
  suits_tiles(tile) ? multiply_in_tiles<StoredWeights>(tile) : multiply_in_vectors(tile);
}

void multiply_nibbles(const Int8Tile& tile, const Nibbles& nibbles, int8_t* work) {
  if (suits_tiles(tile) && tile.steps % kStepsInTile == 0)
    return multiply_in_tiles<ExpandedWeights>(tile, nibbles, work);
  vector_kernels().expand_nibbles(nibbles, work);
  multiply_bytes(tile);
}

struct Bfloat16Pairs {
  static constexpr bool kIsInteger = false;

  static TEXTLITE_INLINE Float pair(Float low, Float high, Float /*factor*/) {
    const auto rounded = [](Float x) { return reinterpret_cast<V::Unsigned>(x) + 0x8000; };
    return reinterpret_cast<Float>(rounded(low) >> 16 | (rounded(high) & 0xFFFF0000));
  }

  static TEXTLITE_INLINE void multiply(const RoundedProduct job) {
    const amx::Block<amx::Operands::Bfloat16> block(job.rows);
    for (ptrdiff_t pair = 0; pair < job.pairs; pair += kTileRows) {
      // A tile loads slowly from the second-level cache, and the next call's panel follows this one.
      const char* const upcoming = reinterpret_cast<const char*>(job.panel + (pair + 2 * kTileRows) * kBlock);
      TEXTLITE_UNROLL
      for (int line = 0; line < 2 * kTileRows; ++line) __builtin_prefetch(upcoming + line * kCacheLine);
      block.add_step(job.left + pair, job.left_stride * sizeof(float), job.panel + pair * kBlock,
                     kBlock * sizeof(float));
    }
    block.write(job.out, job.out_stride * sizeof(float));
  }
};

}  // namespace

KernelTable amx_kernels() {
  KernelTable table = avx512_kernels();
  table.name = "amx";
  table.int8_gemm.rows = 1 << 16;
  table.int8_gemm.spare_rows = kTileRows - 1;
  table.int8_gemm.run = multiply_bytes;
  table.int8_gemm.run_on_nibbles = multiply_nibbles;
  table.rounded_attention = VectorRoundedAttention<V, Bfloat16Pairs>::table();
  table.claim_matrix_unit = claim;
  table.restore_matrix_unit = restore;
  return table;
}

}  // namespace textlite::kernels

#endif

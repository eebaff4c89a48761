#include "device/kernels/attention.h"

#include <cmath>
#include <limits>
#include <optional>

#include "device/kernels/elementwise.h"
#include "device/kernels/gemm.h"

namespace textlite::kernels {
namespace {

constexpr int64_t kWidestVector = 16;

/// With fewer queries, rounding the keys and values costs as much as it saves.
int64_t fewest_queries_to_round(const KernelTable& table) { return table.claim_matrix_unit ? 12 : 64; }

/// A block's keys and values stay in the second-level cache while all queries pass over them.
int64_t keys_in_block(int64_t key_size) { return key_size > 128 ? 256 : 512; }

/// Several blocks are stored at once, so that a long text's queries and outputs come from memory less often.
constexpr int64_t kMostStoredBlocks = 8;
int64_t blocks_to_store(int64_t keys, int64_t block_size, int64_t floats_in_block) {
  constexpr int64_t kCachedFloats = 150'000;
  return std::clamp<int64_t>(std::min(kCachedFloats / (floats_in_block + 1), divide_up(keys, block_size)), 1,
                             kMostStoredBlocks);
}

struct IndexRange {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

/// The next head's columns stand right after this one's. Each tile fetches one cache line of all their rows.
class NextHead {
 public:
  explicit NextHead(const AttentionHead& head) : head_(head), matrix_(head.is_last ? std::size(kOrder) : 0) {}

  Prefetch next() {
    if (matrix_ == std::size(kOrder)) return {reinterpret_cast<const char*>(this), 0};
    const MatrixView& matrix = head_.*kOrder[matrix_];
    const Prefetch lines{reinterpret_cast<const char*>(matrix.data + matrix.columns + column_),
                         static_cast<size_t>(matrix.row_stride) * sizeof(float)};
    column_ += kCacheLine / sizeof(float);
    if (column_ >= matrix.columns) column_ = 0, ++matrix_;
    return lines;
  }

 private:
  static constexpr MatrixView AttentionHead::*kOrder[] = {&AttentionHead::keys, &AttentionHead::values,
                                                          &AttentionHead::queries};
  const AttentionHead& head_;
  size_t matrix_;
  int64_t column_ = 0;
};

/// A matrix copied into panels of a tile's width, each contiguous.
class Panels {
 public:
  static int64_t floats_for(int64_t rows, int64_t columns) { return rows * round_up(columns, kWidestVector); }

  Panels(const FloatGemmKernels& tiles, const MatrixView& matrix, float* storage)
      : tiles_(tiles), rows_(matrix.rows), columns_(matrix.columns), storage_(storage) {
    for (int64_t column = 0; column < columns_; column += tiles_.columns) {
      copy_columns(tiles_, matrix, column, width_at(column), storage_ + column * rows_, stride_at(column));
    }
  }

  /// Runs `whole` over its `output.rows` rows, with a part of this matrix as its right side. `columns` starts
  /// at a whole vector.
  void multiply(const FloatTile& whole, IndexRange depth, IndexRange columns, NextHead* next_head) const {
    FloatTile tile = whole;
    tile.depth = static_cast<int>(depth.size());
    tile.prefetch = {reinterpret_cast<const char*>(storage_), 0};
    for (int64_t column = columns.begin; column < columns.end; column += tile.output.columns) {
      const int64_t panel = column / tiles_.columns * tiles_.columns;
      const int64_t place = column - columns.begin;
      tile.right_stride = stride_at(panel);
      tile.right = storage_ + panel * rows_ + depth.begin * tile.right_stride + (column - panel);
      tile.output.columns = static_cast<int>(std::min(panel + tiles_.columns, columns.end) - column);
      if (whole.output.bias) tile.output.bias = whole.output.bias + place;
      for_each_row_tile(whole.output.rows, tiles_.rows, [&](int64_t first, int count) {
        tile.left = whole.left + first * whole.left_stride;
        if (whole.row_scales) tile.row_scales = whole.row_scales + first;
        if (next_head) tile.prefetch = next_head->next();
        tile.output.out = whole.output.out + first * whole.output.stride + place;
        if (whole.output.addend) tile.output.addend = tile.output.out;
        tile.output.rows = count;
        tiles_.run(tile);
      });
    }
  }

  /// Lets the product write the zero columns that fill the last vector, which is quicker than stopping short.
  void include_padding() {
    const int64_t copied = round_up(columns_, std::min<int64_t>(tiles_.columns, kWidestVector));
    columns_ = round_up(columns_, kWidestVector);
    std::fill(storage_ + copied * rows_, storage_ + columns_ * rows_, 0.0F);
  }

 private:
  int width_at(int64_t column) const {
    return static_cast<int>(std::min<int64_t>(tiles_.columns, columns_ - column));
  }
  size_t stride_at(int64_t column) const {
    return std::min<int64_t>(round_up(width_at(column), kWidestVector), tiles_.columns);
  }

  const FloatGemmKernels& tiles_;
  int64_t rows_;
  int64_t columns_;
  float* storage_;
};

/// Some queries of one head of the group, and the keys of a block that they see.
struct Band {
  MatrixView queries;
  /// Counted from the block's start.
  IndexRange keys;
  float* out;
  int64_t out_stride;

  int rows() const { return static_cast<int>(queries.rows); }
};

/// The products and the exponentials for one block of keys, in float32.
class FloatBlock {
 public:
  static constexpr int kQueries = kMaxSoftmaxRows;
  static constexpr int64_t kKeyGroup = kWidestVector;

  /// Where the parts of the scratch memory lie, in floats. The keys' panels come first.
  /// All blocks share the `work` floats that hold a band's scores.
  struct Layout {
    int64_t values, overhang, size, work;

    Layout(int64_t keys, int64_t key_size, int64_t value_size)
        : values(Panels::floats_for(key_size, keys)),
          overhang(values + Panels::floats_for(keys, value_size)),
          size(overhang + Panels::floats_for(1, keys)),
          work(Panels::floats_for(kQueries, keys)) {}
  };

  FloatBlock(const MatrixView& keys, const MatrixView& values, float* scratch, const KernelTable& table,
             NextHead* next_head)
      : tiles_(table.float_gemm),
        rows_(table.elementwise),
        layout_(keys.rows, keys.columns, values.columns),
        scratch_(scratch),
        width_(values.columns),
        keys_(tiles_, keys.transposed(), scratch),
        values_(tiles_, values, scratch + layout_.values),
        next_head_(next_head) {
    keys_.include_padding();
    // Scores are computed in whole vectors. This bias gives the columns past the last key no weight.
    float* const overhang = scratch + layout_.overhang;
    std::fill(std::fill_n(overhang, keys.rows, 0.0F), overhang + round_up(keys.rows, kWidestVector),
              -std::numeric_limits<float>::infinity());
  }

  ScoreBand score(const Band& band, float scale, float* work) const {
    const int64_t width = round_up(band.keys.size(), kWidestVector);
    const ScoreBand scores{work, static_cast<size_t>(width), band.rows()};
    keys_.multiply({.left = band.queries.data,
                    .left_stride = static_cast<size_t>(band.queries.row_stride),
                    .scale = scale,
                    .output = {.out = scores.data,
                               .stride = scores.stride,
                               .rows = band.rows(),
                               .bias = scratch_ + layout_.overhang + band.keys.begin}},
                   {0, band.queries.columns}, {band.keys.begin, band.keys.begin + width}, nullptr);
    return scores;
  }

  void exponentiate(const ScoreBand& scores, float* maxima, float* sums) const {
    tiles_.exponentiate_rows(scores.data, scores.queries, scores.stride, maxima, sums);
  }

  void add_values(const Band& band, const ScoreBand& weights, const float* shares, const float* kept) const {
    for (int row = 0; kept && row < band.rows(); ++row) {
      float* const result = band.out + row * band.out_stride;
      rows_.binary(Binary::Mul, Broadcast::Right, result, kept + row, result, width_);
    }
    const auto stride = static_cast<size_t>(band.out_stride);
    values_.multiply(
        {.left = weights.data,
         .left_stride = weights.stride,
         .row_scales = shares,
         .output = {band.out, stride, band.rows(), 0, nullptr, kept ? band.out : nullptr, stride}},
        band.keys, {0, width_}, next_head_);
  }

 private:
  const FloatGemmKernels& tiles_;
  const ElementwiseKernels& rows_;
  Layout layout_;
  float* scratch_;
  int64_t width_;
  Panels keys_;
  Panels values_;
  NextHead* next_head_;
};

/// The same, with operands of 16 bits.
class RoundedBlock {
 public:
  static constexpr int kQueries = kRoundedQueries;
  static constexpr int64_t kKeyGroup = kRoundedGroup;

  struct Layout {
    int64_t score_stride, values, size, queries, work;

    Layout(int64_t keys, int64_t key_size, int64_t value_size)
        // One cache line more keeps the rows from falling into a few sets of the cache.
        : score_stride(round_up(keys, kKeyGroup) + kWidestVector),
          values(stored_floats(keys, key_size)),
          size(values + stored_floats(keys, value_size)),
          queries(kQueries * score_stride),
          work(queries + stored_floats(kQueries, key_size)) {}

    static int64_t stored_floats(int64_t rows, int64_t columns) {
      return (1 + round_up(rows, kKeyGroup) / 2) * round_up(columns, kKeyGroup);
    }
  };

  RoundedBlock(const MatrixView& keys, const MatrixView& values, float* scratch, const KernelTable& table,
               NextHead* /*next_head*/)
      : kernels_(table.rounded_attention),
        layout_(keys.rows, keys.columns, values.columns),
        scratch_(scratch),
        values_(rows_of(values)) {
    kernels_.store_keys(rows_of(keys), scratch);
    kernels_.store_values(values_, scratch + layout_.values);
  }

  ScoreBand score(const Band& band, float scale, float* work) const {
    const ScoreBand scores{work, static_cast<size_t>(layout_.score_stride), band.rows(),
                           static_cast<int>(band.keys.begin), static_cast<int>(band.keys.size())};
    kernels_.score(rows_of(band.queries), scale, scratch_, scores, work + layout_.queries);
    return scores;
  }

  void exponentiate(const ScoreBand& scores, float* maxima, float* sums) const {
    kernels_.exponentiate(scores, maxima, sums);
  }

  void add_values(const Band& band, const ScoreBand& weights, const float* shares, const float* kept) const {
    kernels_.add_values(weights, {scratch_ + layout_.values, values_.rows, values_.columns, shares, kept,
                                  band.out, static_cast<size_t>(band.out_stride)});
  }

 private:
  static FloatRows rows_of(const MatrixView& matrix) {
    return {matrix.data, static_cast<ptrdiff_t>(matrix.row_stride), static_cast<int>(matrix.rows),
            static_cast<int>(matrix.columns)};
  }

  const RoundedAttentionKernels& kernels_;
  Layout layout_;
  float* scratch_;
  FloatRows values_;
};

MatrixView rows_in(MatrixView matrix, IndexRange rows) {
  matrix.data += rows.begin * matrix.row_stride;
  matrix.rows = rows.size();
  return matrix;
}

/// From the start of a group of keys to that of another, or to the last key.
IndexRange keys_seen_by(const AttentionHead& head, IndexRange queries, int64_t group) {
  const IndexRange all{0, head.keys.rows};
  if (head.masks.empty() || queries.end > all.end) return all;
  // A query in the padding may see only padding. The keys that a mask hides then count as much as those.
  for (const ScoreBias& bias : head.biases) {
    for (int64_t query = queries.begin; query < queries.end; ++query) {
      if (bias.factor * bias.data[query * (bias.query_stride + 1)] < KeyBand::kMaskedScore / 10) return all;
    }
  }
  IndexRange seen = all;
  for (const KeyBand& mask : head.masks) {
    seen.begin = std::max(seen.begin, (queries.begin - mask.before) / group * group);
    seen.end = std::min(seen.end, round_up(queries.end + mask.after, group));
  }
  return seen;
}

void add_biases(const AttentionHead& head, IndexRange queries, IndexRange keys, const ScoreBand& band,
                const ElementwiseKernels& simd) {
  if (head.biases.empty() && head.masks.empty()) return;
  float* scores = band.data;
  for (int64_t query = queries.begin; query < queries.end; ++query, scores += band.stride) {
    for (const ScoreBias& bias : head.biases)
      simd.add_scaled(bias.data + query * bias.query_stride + keys.begin, bias.factor, scores, keys.size());
    for (const KeyBand& mask : head.masks) {
      for (const IndexRange hidden : {IndexRange{keys.begin, std::min(keys.end, query - mask.before)},
                                      IndexRange{std::max(keys.begin, query + mask.after + 1), keys.end}}) {
        if (hidden.size() <= 0) continue;
        float* const part = scores + (hidden.begin - keys.begin);
        simd.binary(Binary::Add, Broadcast::Right, part, &mask.hidden, part, hidden.size());
      }
    }
  }
}

/// The online softmax. The output always holds the softmax over the keys so far, so a later block scales it
/// down. `running` has each query's largest score, and its sum of weights.
struct SoftmaxShares {
  static constexpr int kMostQueries = std::max(FloatBlock::kQueries, RoundedBlock::kQueries);
  float maxima[kMostQueries];
  float sums[kMostQueries];
  float shares[kMostQueries];
  float kept[kMostQueries];

  void start(int queries, float* running) {
    for (int row = 0; row < queries; ++row, running += 2) {
      running[0] = maxima[row];
      running[1] = sums[row];
      shares[row] = inverse_of(sums[row]);
    }
  }

  void extend(int queries, float* running) {
    for (int row = 0; row < queries; ++row, running += 2) {
      const float largest = std::max(running[0], maxima[row]);
      const float earlier = running[1] * share_of(running[0], largest);
      const float own = share_of(maxima[row], largest);
      running[0] = largest;
      running[1] = earlier + own * sums[row];
      shares[row] = own * inverse_of(running[1]);
      kept[row] = earlier * inverse_of(running[1]);
    }
  }

  static float inverse_of(float sum) { return sum == 0 ? 0 : 1 / sum; }
  static float share_of(float maximum, float largest) {
    return maximum == largest ? 1 : maximum < largest - 70 ? 0 : std::exp(maximum - largest);
  }
};

template <typename Block>
int64_t scratch_of_blocks(int64_t keys, int64_t block_size, int64_t key_size, int64_t value_size) {
  const typename Block::Layout layout(std::min(keys, block_size), key_size, value_size);
  return layout.work + blocks_to_store(keys, block_size, layout.size) * layout.size;
}

template <typename Block>
void attend_in_blocks(const AttentionHead& head, int64_t block_size, float* scratch,
                      const KernelTable& table) {
  const typename Block::Layout layout(std::min(head.keys.rows, block_size), head.keys.columns,
                                      head.values.columns);
  const int64_t keys_at_once = block_size * blocks_to_store(head.keys.rows, block_size, layout.size);
  float* const running = scratch;
  float* const work = running + Panels::floats_for(2, head.group * head.queries.rows);
  NextHead next_head(head);
  std::optional<Block> blocks[kMostStoredBlocks];
  for (int64_t start = 0; start < head.keys.rows; start += keys_at_once) {
    const int64_t end = std::min(head.keys.rows, start + keys_at_once);
    for (int64_t begin = start, index = 0; begin < end; begin += block_size, ++index) {
      const IndexRange stored{begin, std::min(end, begin + block_size)};
      blocks[index].emplace(rows_in(head.keys, stored), rows_in(head.values, stored),
                            work + layout.work + index * layout.size, table,
                            stored.size() == head.keys.rows ? &next_head : nullptr);
    }
    for (int64_t member = 0; member < head.group; ++member) {
      for_each_row_tile(head.queries.rows, Block::kQueries, [&](int64_t first, int count) {
        const IndexRange queries{first, first + count};
        const IndexRange seen = keys_seen_by(head, queries, Block::kKeyGroup);
        for (int64_t begin = start, index = 0; begin < end; begin += block_size, ++index) {
          const IndexRange keys{std::max(seen.begin, begin), std::min(seen.end, begin + block_size)};
          if (keys.size() <= 0) continue;
          Band band{rows_in(head.queries, queries),
                    {keys.begin - begin, keys.end - begin},
                    head.out + first * head.out_stride + member * head.values.columns,
                    head.out_stride};
          band.queries.data += member * head.queries.columns;

          const Block& block = *blocks[index];
          const ScoreBand scores = block.score(band, head.scale, work);
          add_biases(head, queries, keys, scores, table.elementwise);
          SoftmaxShares softmax;
          block.exponentiate(scores, softmax.maxima, softmax.sums);
          const bool is_first = keys.begin == seen.begin;
          float* const own = running + 2 * (member * head.queries.rows + first);
          is_first ? softmax.start(count, own) : softmax.extend(count, own);
          block.add_values(band, scores, softmax.shares, is_first ? nullptr : softmax.kept);
        }
      });
    }
  }
}

constexpr int64_t kTokensInBand = 32;
constexpr int64_t kFloatsInLine = kCacheLine / sizeof(float);

/// One line more keeps the rows from falling into one set of the cache.
int64_t stride_for(int64_t distances) { return round_up(distances, 2 * kFloatsInLine) + kFloatsInLine; }

}  // namespace

int64_t attention_scratch(int64_t queries, int64_t keys, int64_t key_size, int64_t value_size) {
  return Panels::floats_for(2, queries) +
         std::max(scratch_of_blocks<FloatBlock>(keys, keys_in_block(key_size), key_size, value_size),
                  scratch_of_blocks<RoundedBlock>(keys, kRoundedKeys, key_size, value_size));
}

void attend(const AttentionHead& head, float* scratch, const KernelTable& table) {
  if (head.may_round && table.rounded_attention.score && head.queries.rows >= fewest_queries_to_round(table))
    return attend_in_blocks<RoundedBlock>(head, kRoundedKeys, scratch, table);
  attend_in_blocks<FloatBlock>(head, keys_in_block(head.keys.columns), scratch, table);
}

int64_t relative_scores_scratch(int64_t distances, int64_t size) {
  return (size + kTokensInBand) * stride_for(distances);
}

// A band of tokens is multiplied only by the distances that it can have. Each token's scores then start one
// column before those of the token above, so a stride that is one short reads them as a rectangle.
void score_distances(const RelativeScores& job, float* scratch, const KernelTable& table) {
  const FloatGemmKernels& tiles = table.float_gemm;
  const int64_t tokens = job.tokens.rows;
  const auto others = static_cast<int>(job.others());
  const size_t stride = stride_for(job.distances.rows);
  float* const products = scratch + job.tokens.columns * stride;
  copy_columns(tiles, job.distances.transposed(), 0, static_cast<int>(job.distances.rows), scratch, stride);

  for_each_row_tile(tokens, kTokensInBand, [&](int64_t first, int count) {
    const int64_t start_of_first = tokens - 1 - first;
    const int64_t begin = (start_of_first - (count - 1)) / kFloatsInLine * kFloatsInLine;
    const int64_t end = round_up(start_of_first + others, kFloatsInLine);
    for (int64_t column = begin; column < end; column += tiles.columns) {
      const auto columns = static_cast<int>(std::min<int64_t>(tiles.columns, end - column));
      run_down_rows(tiles,
                    {.left = job.tokens.data + first * job.tokens.row_stride,
                     .left_stride = static_cast<size_t>(job.tokens.row_stride),
                     .right = scratch + column,
                     .right_stride = stride,
                     .depth = static_cast<int>(job.tokens.columns),
                     .prefetch = {reinterpret_cast<const char*>(scratch), 0},
                     .output = {.out = products + column, .stride = stride, .columns = columns}},
                    count);
    }
    const MatrixView scores{products + start_of_first, count, others, static_cast<int64_t>(stride) - 1};
    if (job.transposes) {
      tiles.transpose(scores.data, scores.row_stride * sizeof(float), count, others, job.out + first,
                      tokens * sizeof(float));
    } else {
      copy_columns(tiles, scores, 0, others, job.out + first * others, others);
    }
  });
}

}  // namespace textlite::kernels

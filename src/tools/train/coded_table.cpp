#include "tools/train/coded_table.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "device/base/short_vector.h"
#include "device/kernels/elementwise.h"
#include "device/kernels/gemm.h"
#include "tools/train/random.h"

namespace textlite::train {
namespace {

constexpr int32_t kEntries = CodedTable::kEntries;
constexpr int32_t kMaxBlock = 8;
constexpr size_t kSampledBlocks = 12'000;
constexpr int kRefinements = 6;

using Quad = ShortVector<float, 4>;
using QuadIndexes = ShortVector<int32_t, 4>;

/// Finds the codebook entry nearest to a point, comparing four at a time.
template <int Block>
class NearestEntry {
 public:
  explicit NearestEntry(const std::vector<float>& codebook) {
    for (int entry = 0; entry < kEntries; ++entry) {
      for (int i = 0; i < Block; ++i) quads_[entry / 4][i][entry % 4] = codebook[entry * Block + i];
    }
  }

  uint8_t operator()(const float* point) const {
    // An entry's number replaces the low bits of its distance, so that one minimum finds both.
    Quad nearest[2] = {Quad{} + std::numeric_limits<float>::max(),
                       Quad{} + std::numeric_limits<float>::max()};
    QuadIndexes entries = {0, 1, 2, 3};
#pragma GCC unroll 2
    for (int quad = 0; quad < kEntries / 4; ++quad, entries += 4) {
      Quad distances = Quad{} + std::numeric_limits<float>::min();
#pragma GCC unroll 8
      for (int i = 0; i < Block; ++i)
        distances += (quads_[quad][i] - point[i]) * (quads_[quad][i] - point[i]);
      const auto marked = std::bit_cast<Quad>((std::bit_cast<QuadIndexes>(distances) & -kEntries) | entries);
      nearest[quad % 2] = lesser_lanes(nearest[quad % 2], marked);
    }
    const auto best = std::bit_cast<QuadIndexes>(lesser_lanes(nearest[0], nearest[1]));
    return static_cast<uint8_t>(std::min({best[0], best[1], best[2], best[3]}));
  }

 private:
  Quad quads_[kEntries / 4][Block];
};

float squared_distance(const float* left, const float* right, int count) {
  float total = 0;
  for (int i = 0; i < count; ++i) total += (left[i] - right[i]) * (left[i] - right[i]);
  return total;
}

/// Blocks drawn evenly along the rows' running total of uses, each row counting for the root of its own.
std::vector<const float*> sample_blocks(std::span<const float> values, int32_t width, int32_t block,
                                        std::span<const float> uses) {
  double total = 0;
  for (const float count : uses) total += std::sqrt(count);
  const size_t used_blocks = (uses.size() - std::ranges::count(uses, 0.0F)) * (width / block);
  const double spacing = total / static_cast<double>(std::min(kSampledBlocks, 2 * used_blocks + 1));
  std::vector<const float*> sample;
  Random random(0);
  double passed = 0;
  for (size_t row = 0; row < uses.size(); ++row) {
    for (passed += std::sqrt(uses[row]); passed > spacing; passed -= spacing) {
      sample.push_back(&values[row * width + random.below(width / block) * block]);
    }
  }
  return sample;
}

/// k-means++: each entry is a point drawn by its squared distance from those before. Entry 0 is zero.
std::vector<float> spread_entries(std::vector<const float*> sample, int32_t block) {
  Random random(0);
  random.shuffle(sample);
  sample.resize(std::min<size_t>(sample.size(), 6 * kEntries));
  std::vector<float> codebook(kEntries * block);
  std::vector<float> distances(sample.size(), std::numeric_limits<float>::max());
  for (int entry = 1; entry < kEntries && !sample.empty(); ++entry) {
    double total = 0;
    for (size_t i = 0; i < sample.size(); ++i) {
      total += distances[i] =
          std::min(distances[i], squared_distance(sample[i], &codebook[(entry - 1) * block], block));
    }
    size_t drawn = 0;
    for (double left = total * random.fraction();
         drawn + 1 < sample.size() && (left -= distances[drawn]) > 0;)
      ++drawn;
    std::copy_n(sample[drawn], block, &codebook[entry * block]);
  }
  return codebook;
}

template <int Block>
void encode_by_codebook(std::span<const float> values, std::span<const float> uses, ThreadPool& threads,
                        CodedTable& table) {
  const NearestEntry<Block> nearest(table.codebook);
  const int64_t width = table.codes_per_row();
  kernels::share_rows(threads, std::ssize(uses), width * kEntries, [&](int64_t first, int64_t rows, int) {
    for (int64_t code = first * width; code < (first + rows) * width; ++code) {
      if (uses[code / width] > 0) table.codes[code] = nearest(&values[code * Block]);
    }
  });
}

template <int Block>
void encode_by_kmeans(std::span<const float> values, std::span<const float> uses, ThreadPool& threads,
                      CodedTable& table) {
  const std::vector<const float*> sample = sample_blocks(values, table.width, Block, uses);
  table.codebook = spread_entries(sample, Block);
  for (int round = 0; round < kRefinements; ++round) {
    const NearestEntry<Block> nearest(table.codebook);
    std::vector<float> sums(kEntries * Block);
    std::vector<int> members(kEntries);
    for (const float* point : sample) {
      const int entry = nearest(point);
      ++members[entry];
      for (int i = 0; i < Block; ++i) sums[entry * Block + i] += point[i];
    }
    for (int i = Block; i < kEntries * Block; ++i) {
      if (members[i / Block] > 0) table.codebook[i] = sums[i] / static_cast<float>(members[i / Block]);
    }
  }
  encode_by_codebook<Block>(values, uses, threads, table);
}

void encode_evenly(std::span<const float> values, CodedTable& table) {
  constexpr int kZero = kEntries / 2;
  float low = 0;
  float high = 1e-6F;
  kernels::elementwise().widen_range(values.data(), values.size(), low, high);
  const float step = std::max(-low, high) / (kZero - 1);
  kernels::elementwise().quantize_uint8(values.data(), {step, kZero}, table.codes.data(), values.size());
  for (int code = 0; code < kEntries; ++code)
    table.codebook.push_back(step * static_cast<float>(code - kZero));
}

}  // namespace

CodedTable encode_table(std::span<const float> values, int32_t width, int32_t block,
                        std::span<const float> uses, ThreadPool& threads) {
  CodedTable table{.width = width, .block = block, .codes = std::vector<uint8_t>(values.size() / block)};
  if (block == 1) encode_evenly(values, table);
  if (block == 2) encode_by_kmeans<2>(values, uses, threads, table);
  if (block == 4) encode_by_kmeans<4>(values, uses, threads, table);
  if (block == kMaxBlock) encode_by_kmeans<kMaxBlock>(values, uses, threads, table);
  return table;
}

void encode_rows(std::span<const float> values, std::span<const float> uses, ThreadPool& threads,
                 CodedTable& table) {
  if (table.block == 2) encode_by_codebook<2>(values, uses, threads, table);
  if (table.block == 4) encode_by_codebook<4>(values, uses, threads, table);
  if (table.block == kMaxBlock) encode_by_codebook<kMaxBlock>(values, uses, threads, table);
}

}  // namespace textlite::train

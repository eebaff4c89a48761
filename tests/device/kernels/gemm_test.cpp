// Every instruction set, the scalar one included, against products written out in double precision.
#include "device/kernels/gemm.h"

#include <functional>

#include "device/base/half.h"
#include "device/kernels/attention.h"
#include "device/kernels/elementwise.h"
#include "device/kernels/packed_weights.h"
#include "device/kernels/random_values.h"

namespace textlite::kernels {
namespace {

float element(const MatrixView& matrix, int64_t row, int64_t column) {
  return matrix.data[row * matrix.row_stride + column * matrix.column_stride];
}

std::vector<float> plain_product(const MatrixView& left, const MatrixView& right) {
  std::vector<float> product;
  for (int64_t row = 0; row < left.rows; ++row) {
    for (int64_t column = 0; column < right.columns; ++column) {
      double sum = 0;
      for (int64_t k = 0; k < left.columns; ++k)
        sum += double{element(left, row, k)} * element(right, k, column);
      product.push_back(static_cast<float>(sum));
    }
  }
  return product;
}

class Matrices : public EachIsa {
 protected:
  /// Random weights of one type, and the real values that they stand for.
  WeightSource random_weights(DType type, int columns, int depth, int block_size, std::vector<float>& real) {
    WeightSource source{.type = type, .columns = columns, .depth = depth, .block_size = block_size};
    source.bias = floats(columns);
    real = floats(size_t{1} * columns * depth, -0.2F, 0.2F);
    if (type == DType::Float32) {
      source.data = Bytes::own(real);
    } else if (type == DType::Float16) {
      source.data = Bytes::own(round_to_halves(real));
    } else {
      quantize_at_random(source, real);
    }
    return source;
  }

  static std::vector<uint16_t> round_to_halves(std::vector<float>& values) {
    std::vector<uint16_t> halves;
    for (float& value : values) value = float16_to_float(halves.emplace_back(float_to_float16(value)));
    return halves;
  }

  void quantize_at_random(WeightSource& source, std::vector<float>& real) {
    const int limit = source.type == DType::Int4 ? 8 : 128;
    const size_t values_per_scale = source.block_size ? source.block_size : source.depth;
    source.scales = floats(real.size() / values_per_scale, 0.1F / limit, 0.2F / limit);
    for (size_t i = 0; i < source.scales.size() && scales_are_multiples_; ++i) {
      const size_t column = i * values_per_scale / source.depth;
      source.scales[i] = integer(1, kMaxNibbleMultiplier) * (1 + column % 15) * 0x1p-13F;
    }
    source.block_scales = Bytes::own(round_to_halves(source.scales));
    std::vector<uint8_t> bytes(byte_size(source.type, std::ssize(real)));
    for (size_t i = 0; i < real.size(); ++i) {
      const int value = draw_weight_ ? draw_weight_(i) : integer(-limit, limit - 1);
      real[i] = value * source.scales[i / values_per_scale];
      if (source.type == DType::Int8) bytes[i] = static_cast<uint8_t>(value);
      if (source.type == DType::Int4) bytes[i / 2] |= (value & 0xF) << (i % 2 * 4);
    }
    source.data = Bytes::own(std::move(bytes));
  }

  /// Random int8 rows in the tiles' format. `real` becomes what they stand for.
  GemmRows random_integer_rows(const Int8GemmKernels& tiles, int count, int depth, std::vector<float>& real) {
    const size_t stride = row_bytes(tiles.row_format, round_up(depth, kCacheLine));
    row_bytes_ = integers<uint8_t>((count + tiles.spare_rows) * stride, 0, 255);
    row_scales_.clear();
    for (int row = 0; row < count; ++row) {
      std::vector<int8_t> values = integers<int8_t>(depth, -128, 127);
      // Rows that lean to one end, with outliers at the other, as those after an activation do.
      const int lean = integer(-1, 1);
      for (int k = 0; k < depth && lean != 0; ++k) values[k] = (k % 8 == 3) == (lean < 0) ? 127 : -128;
      if (draw_weight_ && row < 2) std::ranges::fill(values, row == 0 ? 127 : -128);
      const RowScale scale{floats(1, 0.005F, 0.01F)[0], integer(-128, 127)};
      for (int k = 0; k < depth; ++k) real[row * depth + k] = scale.scale * (values[k] - scale.zero_point);
      const int32_t offset = tiles.convert_row(values.data(), &row_bytes_[row * stride], depth);
      row_scales_.push_back({scale.scale, scale.zero_point + offset});
    }
    return {row_bytes_.data(), stride, count, row_scales_.data()};
  }

  void check_layer(DType type, int count, int columns, int depth, int block_size = 0) {
    SCOPED_TRACE(testing::Message() << count << " x " << depth << " x " << columns);
    std::vector<float> real_weights;
    const WeightSource source = random_weights(type, columns, depth, block_size, real_weights);
    const PackedWeights weights(source, std::make_shared<WeightArena>(), GetParam());
    std::vector<float> left = floats(size_t{1} * count * depth);
    const GemmRows rows = weights.is_integer()
                              ? random_integer_rows(weights.integer_tiles(), count, depth, left)
                              : GemmRows{left.data(), depth * sizeof(float), count};
    const std::vector<float> addend = floats(size_t{1} * count * columns);
    const bool adds = integer(0, 1) == 1;
    const auto activation = static_cast<TileActivation>(integer(0, 2));

    std::vector<float> expected =
        plain_product(MatrixView::row_major(left.data(), count, depth),
                      MatrixView::row_major(real_weights.data(), columns, depth).transposed());
    for (size_t i = 0; i < expected.size(); ++i)
      expected[i] += source.bias[i % columns] + (adds ? addend[i] : 0);
    for (float& value : expected) {
      if (activation == TileActivation::Gelu)
        supported_kernels()[0].elementwise.unary(Unary::Gelu, &value, &value, 1);
      if (activation == TileActivation::Relu) value = std::max(value, 0.0F);
    }

    ThreadPool threads;
    std::vector<uint8_t> scratch(weights.scratch_bytes(), 0xFF);
    const bool borrows = integer(0, 1) == 1 && !draw_weight_;
    if (!borrows) weights.pack(threads, scratch.data(), 0);
    std::vector<float> actual(expected.size());
    for (int index = 0; index < weights.panels(); ++index) {
      const Panel panel = borrows ? weights.borrow_panel(index, scratch.data()) : weights.packed_panel(index);
      const int first = index * weights.panel_columns();
      const auto stride = static_cast<size_t>(columns);
      weights.multiply(rows, panel,
                       {&actual[first], stride, 0, weights.columns_in(index), panel.bias(),
                        adds ? &addend[first] : nullptr, stride, activation},
                       scratch.data());
    }
    expect_close(actual, expected, 2e-5F);
  }

  void check_layers(DType type) {
    for (int count = 1; count <= 13; ++count) {
      for (const int columns : {integer(1, 63), 64 + integer(0, 16)})
        check_layer(type, count, columns, integer(1, 70));
    }
    check_layer(type, 2, 17, 1601);
    for (const int count : {16, 17, 32, 33, 70}) check_layer(type, count, integer(30, 100), integer(60, 200));
  }

  /// Of attention in 16 bits. The matrix unit's bfloat16 keeps only 8 of them.
  static float rounding_error() { return GetParam().claim_matrix_unit ? 4e-2F : 3e-3F; }

  bool scales_are_multiples_ = false;
  /// From a weight's index. Such a layer is always packed, and its first rows are at the ends of their range.
  std::function<int(size_t)> draw_weight_;

 private:
  MatrixUnitScope matrix_unit_{GetParam()};
  std::vector<uint8_t> row_bytes_;
  std::vector<RowScale> row_scales_;
};

TEST_P(Matrices, Float32Weights) { check_layers(DType::Float32); }
TEST_P(Matrices, Float16Weights) { check_layers(DType::Float16); }
TEST_P(Matrices, Int8Weights) { check_layers(DType::Int8); }
TEST_P(Matrices, Int4Weights) { check_layers(DType::Int4); }

TEST_P(Matrices, WeightsInBlocks) {
  for (int count = 1; count <= 7; ++count) {
    check_layer(DType::Int4, count, integer(1, 90), 96, 32);
    check_layer(DType::Int4, count, integer(1, 90), 192, 64);
    check_layer(DType::Int8, count, integer(1, 90), 48, 16);
  }
}

TEST_P(Matrices, TheLargestProductsOfFourBitsDoNotOverflow) {
  draw_weight_ = [](size_t) { return -8; };
  for (const int block : {32, 64, 128}) check_layer(DType::Int4, 6, 20, 128, block);
}

TEST_P(Matrices, Int8WeightsOnBothSidesOfTheLimitOfShortSums) {
  draw_weight_ = [&](size_t) { return integer(-63, 63); };
  for (const int count : {8, 9, 11, 25}) check_layer(DType::Int8, count, integer(1, 60), integer(1, 200));
  for (const int weight : {63, 64, 65, 127, -63, -64, -65, -128}) {
    draw_weight_ = [=](size_t) { return weight; };
    check_layer(DType::Int8, 10, 16, 32);
    // Two stretches of each column, the last among them.
    draw_weight_ = [=, this](size_t index) { return index % 400 / 16 % 20 == 4 ? weight : integer(-20, 20); };
    check_layer(DType::Int8, 9, 20, 400);
  }
}

TEST_P(Matrices, BlocksWhoseScalesAreMultiplesOfOneUnit) {
  scales_are_multiples_ = true;
  for (int count = 1; count <= 7; ++count) {
    check_layer(DType::Int4, count, integer(1, 140), 32 * count, count % 2 ? 16 : 32);
    check_layer(DType::Int4, 7 * count, integer(1, 140), 64 * count, count % 2 ? 16 : 32);
    check_layer(DType::Int8, count, integer(1, 90), 48, 16);
  }
}

TEST_P(Matrices, ProductsOfAnyLayout) {
  std::vector<float> scratch(kGemmScratch);
  for (int trial = 0; trial < 24; ++trial) {
    const int rows = integer(1, 14);
    const int columns = integer(1, 80);
    const int depth = trial < 4 ? 530 : integer(0, 40);
    const std::vector<float> a = floats(size_t{1} * rows * depth, -0.5F, 0.5F);
    const std::vector<float> b = floats(size_t{1} * depth * columns, -0.5F, 0.5F);
    const MatrixView left = trial % 2 ? MatrixView::row_major(a.data(), depth, rows).transposed()
                                      : MatrixView::row_major(a.data(), rows, depth);
    const MatrixView right = trial / 2 % 2 ? MatrixView::row_major(b.data(), columns, depth).transposed()
                                           : MatrixView::row_major(b.data(), depth, columns);
    std::vector<float> actual = floats(size_t{1} * rows * columns);
    gemm_on_one_thread(GetParam().float_gemm, left, right, actual.data(), columns, Accumulate::No,
                       scratch.data());
    expect_close(actual, plain_product(left, right), 1e-5F);
  }
}

TEST_P(Matrices, Attention) {
  for (const auto& [queries, keys, size] :
       {std::array{1, 1, 4}, {1, 25, 32}, {25, 25, 26}, {30, 70, 72}, {67, 300, 32}, {65, 70, 26}}) {
    const std::vector<float> q = floats(size_t{1} * queries * size);
    const std::vector<float> k = floats(size_t{1} * keys * size);
    const std::vector<float> v = floats(size_t{1} * keys * size);
    const std::vector<float> by_key = floats(keys);
    const std::vector<float> by_pair = floats(size_t{1} * queries * keys);
    const ScoreBias biases[] = {{by_key.data(), 0, 1}, {by_pair.data(), keys, 0.5F}};
    std::vector<float> actual(q.size());
    AttentionHead head{MatrixView::row_major(q.data(), queries, size),
                       MatrixView::row_major(k.data(), keys, size),
                       MatrixView::row_major(v.data(), keys, size),
                       0.25F,
                       biases,
                       actual.data(),
                       size};

    std::vector<float> scores = plain_product(head.queries, head.keys.transposed());
    for (size_t i = 0; i < scores.size(); ++i)
      scores[i] = 0.25F * scores[i] + by_key[i % keys] + 0.5F * by_pair[i];
    for (size_t i = 0; i < scores.size(); i += keys)
      supported_kernels()[0].elementwise.softmax(&scores[i], 1, &scores[i], keys);
    for (const bool rounds : {false, true}) {
      head.may_round = rounds;
      attend(head, std::vector<float>(attention_scratch(queries, keys, size, size), NAN).data(), GetParam());
      expect_close(actual, plain_product(MatrixView::row_major(scores.data(), queries, keys), head.values),
                   rounds ? rounding_error() : 1e-5F);
    }
  }
}

TEST_P(Matrices, RoundedAttentionNeitherOverflowsNorHidesNaN) {
  constexpr int kTokens = 256;
  constexpr int kSize = 64;
  // Every operand is at its largest integer.
  std::vector<float> same(size_t{kTokens} * kSize, 3);
  std::vector<float> out(same.size());
  const MatrixView rows = MatrixView::row_major(same.data(), kTokens, kSize);
  const AttentionHead head{.queries = rows,
                           .keys = rows,
                           .values = rows,
                           .out = out.data(),
                           .out_stride = kSize,
                           .may_round = true};
  std::vector<float> scratch(attention_scratch(kTokens, kTokens, kSize, kSize));
  attend(head, scratch.data(), GetParam());
  expect_close(out, same, 1e-3F);

  same[5 * kSize + 7] = NAN;
  attend(head, scratch.data(), GetParam());
  EXPECT_TRUE(std::isnan(out[7]));
}

TEST_P(Matrices, MaskedAttentionOverSeveralBlocksOfKeys) {
  constexpr int kGroup = 2;
  struct Case {
    int tokens, size, real_tokens;
    std::vector<KeyBand> masks;
  };
  const Case cases[] = {
      {531, 6, 531, {}},         {531, 6, 531, {{.after = 0}}}, {547, 4, 547, {{.after = 0}, {40, 40}}},
      {259, 130, 259, {{3, 3}}}, {2070, 2, 2070, {{300, 300}}}, {515, 4, 400, {{7, 7}}}};
  for (const Case& each : cases) {
    const int tokens = each.tokens;
    const int size = each.size;
    const std::vector<float> q = floats(size_t{1} * tokens * kGroup * size, -2, 2);
    const std::vector<float> k = floats(size_t{1} * tokens * size, -2, 2);
    const std::vector<float> v = floats(k.size(), -1, 1);
    std::vector<float> padding(tokens, 2 * KeyBand::kMaskedScore);
    std::fill_n(padding.begin(), each.real_tokens, 0.0F);
    const ScoreBias bias{padding.data()};
    AttentionHead head{.queries = {q.data(), tokens, size, int64_t{kGroup} * size},
                       .keys = MatrixView::row_major(k.data(), tokens, size),
                       .values = MatrixView::row_major(v.data(), tokens, size),
                       .scale = 0.5F,
                       .biases = {&bias, 1},
                       .out_stride = int64_t{kGroup} * size,
                       .masks = each.masks,
                       .group = kGroup};

    // Every seventh head of every query is checked, which keeps the plain products quick.
    std::vector<float> expected;
    for (int row = 0; row < tokens * kGroup; row += 7) {
      std::vector<float> scores =
          plain_product(MatrixView::row_major(&q[size_t{1} * row * size], 1, size), head.keys.transposed());
      for (int key = 0, query = row / kGroup; key < tokens; ++key) {
        scores[key] = head.scale * scores[key] + padding[key];
        for (const KeyBand& mask : each.masks)
          scores[key] += query - key > mask.before || key - query > mask.after ? mask.hidden : 0;
      }
      supported_kernels()[0].elementwise.softmax(scores.data(), 1, scores.data(), tokens);
      for (const float value : plain_product(MatrixView::row_major(scores.data(), 1, tokens), head.values))
        expected.push_back(value);
    }
    for (const bool rounds : {false, true}) {
      std::vector<float> out(q.size(), NAN);
      head.out = out.data();
      head.may_round = rounds;
      attend(head,
             std::vector<float>(attention_scratch(int64_t{kGroup} * tokens, tokens, size, size), NAN).data(),
             GetParam());
      std::vector<float> actual;
      for (int row = 0; row < tokens * kGroup; row += 7)
        std::copy_n(&out[size_t{1} * row * size], size, std::back_inserter(actual));
      // A query in the padding has scores near -10000, where floats are 0.001 apart.
      expect_close(actual, expected, rounds ? rounding_error() : each.real_tokens < tokens ? 2e-3F : 2e-5F);
    }
  }
}

TEST_P(Matrices, RelativeScores) {
  for (const auto& [tokens, others, size] : {std::array{1, 1, 1}, {1, 25, 32}, {25, 1, 8}, {70, 70, 20}}) {
    const int distances = tokens + others - 1;
    const std::vector<float> contents = floats(size_t{1} * tokens * size);
    const std::vector<float> table = floats(size_t{1} * distances * size);
    for (const bool transposes : {false, true}) {
      std::vector<float> actual(size_t{1} * tokens * others);
      const MatrixView forward = MatrixView::row_major(table.data(), distances, size);
      const MatrixView backward{&table[table.size() - size], distances, size, -size};
      const RelativeScores job{MatrixView::row_major(contents.data(), tokens, size),
                               transposes ? forward : backward, transposes, actual.data()};
      score_distances(job, std::vector<float>(relative_scores_scratch(distances, size)).data(), GetParam());

      const std::vector<float> products = plain_product(job.tokens, job.distances.transposed());
      std::vector<float> expected(actual.size());
      for (int i = 0; i < tokens; ++i) {
        for (int j = 0; j < others; ++j)
          expected[transposes ? j * tokens + i : i * others + j] =
              products[i * distances + j - i + tokens - 1];
      }
      expect_close(actual, expected, 1e-5F);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, Matrices, each_isa(), isa_test_name);

}  // namespace
}  // namespace textlite::kernels

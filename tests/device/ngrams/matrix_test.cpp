#include "device/ngrams/matrix.h"

#include <gtest/gtest.h>

#include <random>

#include "device/base/error.h"
#include "device/ngrams/network.h"
#include "device/ngrams/pruning_mask.h"

namespace textlite::ngrams {
namespace {

std::vector<float> values_of(const Matrix& matrix) {
  validate(matrix);
  std::vector<float> values(matrix.columns);
  for (int32_t column = 0; column < matrix.columns; ++column) values[column] = matrix.at(0, column);
  return values;
}

Matrix float_matrix(std::span<const float> values, int32_t rows, int32_t columns) {
  return {.rows = rows,
          .columns = columns,
          .data = {reinterpret_cast<const uint8_t*>(values.data()), values.size_bytes()}};
}

TEST(Matrix, ReadsEachTypeAsTheFormatsDefineIt) {
  const uint8_t short_half[] = {0x00, 0x3F};
  const uint8_t long_half[] = {0x00, 0x00, 0x00, 0x3F};
  const uint8_t bytes[] = {0x80, 0x3F, 0x00, 0xC0};
  using Values = std::vector<float>;
  EXPECT_EQ(values_of({MatrixType::BFloat16, 1, 2, 8, bytes}), (Values{1, -2}));
  EXPECT_EQ(values_of({MatrixType::Uint8, 1, 4, 8, bytes, short_half}), (Values{0, -32.5, -64, 32}));
  EXPECT_EQ(values_of({MatrixType::Uint4, 1, 8, 8, bytes, short_half}),
            (Values{4, -60, -36, 60, -60, -60, 36, -60}));
  // From the least significant bit, the fields of 3 bits are 0, 0, 6, 7, 3.
  EXPECT_EQ(values_of({MatrixType::Packed, 1, 5, 3, bytes, long_half}), (Values{-2, -2, 1, 1.5, -0.5}));
}

TEST(Matrix, EveryInstructionSetAddsTheSameBits) {
  std::mt19937 random(7);
  std::uniform_real_distribution<float> any_weight(-2, 2);
  constexpr int32_t kRows = 5;
  constexpr std::pair<MatrixType, int> kTypes[] = {
      {MatrixType::Float32, 32}, {MatrixType::BFloat16, 16}, {MatrixType::Uint8, 8}, {MatrixType::Uint4, 4}};
  for (const auto& [type, bits] : kTypes) {
    for (int32_t columns = 2; columns < 140; columns += bits == 4 ? 2 : 1) {
      std::vector<uint8_t> data(kRows * columns * bits / 8);
      std::vector<uint8_t> scales(bits <= 8 ? 2 * kRows : 0);
      for (uint8_t& byte : data) byte = random();
      for (std::vector<uint8_t>* floats : {bits <= 8 ? &scales : &data}) {
        for (size_t byte = 0; byte < floats->size(); ++byte)
          (*floats)[byte] = byte % 2 == 0 ? random() : 0x3E;
      }
      const Matrix matrix{type, kRows, columns, 8, data, scales};
      validate(matrix);
      std::vector<WeightedRow> rows;
      for (const int32_t row : {4, 0, 2, 4}) rows.push_back({row, any_weight(random)});
      std::vector<float> start(columns);
      for (float& value : start) value = any_weight(random);

      std::vector<float> reference = start;
      add_rows(matrix, rows, reference, kernels::scalar_kernels());
      double last = start.back();
      for (const auto [row, weight] : rows) last += double{weight} * matrix.at(row, columns - 1);
      ASSERT_NEAR(reference.back(), last, 1e-4);
      for (const kernels::KernelTable& isa : kernels::supported_kernels()) {
        std::vector<float> sum = start;
        add_rows(matrix, rows, sum, isa);
        ASSERT_EQ(sum, reference) << name_of(type) << " x " << columns << " on " << isa.name;
      }
    }
  }
}

TEST(Matrix, RefusesRowsAndVectorsThatDoNotFit) {
  const std::vector<float> values = {1, 2, 3, 4, 5, 6};
  const Matrix matrix = float_matrix(values, 3, 2);
  std::vector<float> sum = {10, 20};
  add_mean_of_rows(matrix, std::vector{0, 2}, sum);
  EXPECT_EQ(sum, (std::vector<float>{13, 24}));
  EXPECT_THROW(add_mean_of_rows(matrix, std::vector{3}, sum), Error);
  EXPECT_THROW(add_rows(matrix, std::vector<WeightedRow>{{-1, 1}}, sum), Error);
  EXPECT_THROW(add_rows(matrix, {}, std::span(sum).first(1)), Error);
  EXPECT_THROW(validate(float_matrix(values, 2, 2)), Error);
}

TEST(Network, RectifiesBetweenLayersButNotBeforeTheFirst) {
  const std::vector<float> table = {1, -3};
  const std::vector<float> hidden = {1, -1, 1, 0};
  const std::vector<float> hidden_bias = {0, 2};
  const std::vector<float> last = {100, 10};
  const std::vector<float> last_bias = {0.5};
  const Network network({{float_matrix(table, 2, 1), 2}},
                        {{float_matrix(hidden, 2, 2), float_matrix(hidden_bias, 2, 1)},
                         {float_matrix(last, 2, 1), float_matrix(last_bias, 1, 1)}});
  Network::Scratch scratch;
  // The inputs are 1 and -3, so the hidden values are -2 and 1.
  const std::vector<std::vector<WeightedRow>> features = {{{0, 1}}, {{1, 1}}};
  EXPECT_EQ(network.logits(features, scratch)[0], 10.5);
  EXPECT_THROW(network.logits(std::span(features).first(1), scratch), Error);
}

TEST(PruningMask, CountsTheKeptBucketsBelow) {
  std::mt19937_64 random(7);
  std::vector<uint64_t> words(3000);  // more kept buckets than 16 bits can count
  for (uint64_t& word : words) word = random();
  const int32_t buckets = 64 * 3000 - 5;
  const PruningMask mask(words, buckets, buckets - 1, buckets);
  int32_t kept = 0;
  for (int32_t bucket = 0; bucket < buckets; ++bucket) {
    ASSERT_EQ(mask.row_of(bucket), (words[bucket / 64] >> bucket % 64 & 1) != 0 ? kept++ : buckets - 1);
  }
  EXPECT_EQ(mask.kept_buckets(), kept);
  EXPECT_THROW(PruningMask(words, buckets, 0, kept - 1), Error);
  EXPECT_THROW(PruningMask(words, buckets, kept, kept), Error);
  EXPECT_THROW(PruningMask(words, buckets + 6, 0, buckets), Error);
}

}  // namespace
}  // namespace textlite::ngrams

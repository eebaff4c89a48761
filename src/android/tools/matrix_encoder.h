#pragma once

#include <span>
#include <vector>

#include "device/ngrams/matrix.h"

namespace textlite::android {

/// Builds an ngrams::Matrix of any type, a row at a time.
///
/// A row of integers gets the scale with the least squared error, among those that keep every value within
/// half a step of plain rounding. With m the row's largest magnitude, that is m / (2^bits - 2) for Uint8 and
/// Packed (m for one bit) and m / 15 for Uint4, plus 1% where the scale is a bfloat16.
class MatrixEncoder {
 public:
  /// `bits` is for MatrixType::Packed. Uint4 needs an even number of columns.
  MatrixEncoder(ngrams::MatrixType type, int32_t columns, int32_t bits = 8);

  /// `known_scale` is tried too, so a row that the type can hold exactly loses nothing.
  void add_row(std::span<const float> values, float known_scale = 0);
  void add_row_of(const ngrams::Matrix& source, int32_t row);

  /// It lasts until the next row is added.
  ngrams::Matrix matrix() const;

 private:
  void add_integers(std::span<const float> values, float known_scale);

  ngrams::Matrix shape_;
  std::vector<uint8_t> data_;
  std::vector<uint8_t> scales_;
};

std::vector<float> values_of_row(const ngrams::Matrix& matrix, int32_t row);

}  // namespace textlite::android

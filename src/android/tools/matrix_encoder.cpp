#include "android/tools/matrix_encoder.h"

#include <algorithm>
#include <cmath>

#include "device/base/error.h"
#include "device/base/half.h"

namespace textlite::android {
namespace {

using ngrams::MatrixType;

/// The integers that a type's codes stand for: `lowest + code * step`.
struct CodeGrid {
  float lowest;
  float step;
  int bits;
  bool has_short_scales;

  static CodeGrid of(const ngrams::Matrix& matrix) {
    if (matrix.type == MatrixType::Uint4) return {-120, 16, 4, true};
    if (matrix.type == MatrixType::Uint8) return {-128, 1, 8, true};
    return {static_cast<float>(-(1 << (matrix.bits - 1))), 1, matrix.bits, false};
  }

  int last_code() const { return (1 << bits) - 1; }
  float integer_of(int code) const { return lowest + code * step; }
  int code_of(float value, float scale) const {
    const double position = ((scale == 0 ? 0.0 : double{value} / scale) - lowest) / step;
    return static_cast<int>(std::lround(std::clamp<double>(position, 0, last_code())));
  }
  /// The nearest scale that the file can hold, away from zero so that nothing is clipped by it.
  float storable(float scale) const {
    return has_short_scales ? bfloat16_to_float((std::bit_cast<uint32_t>(scale) + 0xFFFF) >> 16) : scale;
  }
};

struct RowError {
  double squares = 0;
  double largest = 0;
};

RowError error_with(std::span<const float> values, const CodeGrid& grid, float scale) {
  RowError error;
  for (const float value : values) {
    const double gap = std::abs(double{grid.integer_of(grid.code_of(value, scale)) * scale} - value);
    error.squares += gap * gap;
    error.largest = std::max(error.largest, gap);
  }
  return error;
}

/// A negative scale mirrors the grid, which has one more integer below zero than above.
float best_row_scale(std::span<const float> values, const CodeGrid& grid, float known_scale) {
  float magnitude = 0;
  for (const float value : values) magnitude = std::max(magnitude, std::abs(value));
  const float plain = grid.storable(magnitude / std::max(grid.integer_of(grid.last_code()), 1.0F));
  const double allowed = grid.bits == 1 ? magnitude : plain * grid.step / 2;

  float best = plain;
  double least_squares = error_with(values, grid, plain).squares;
  const auto consider = [&](float scale) {
    const RowError error = error_with(values, grid, scale);
    if (error.squares >= least_squares || !(error.largest <= allowed)) return;
    best = scale;
    least_squares = error.squares;
  };
  consider(grid.storable(known_scale));
  for (int percent = 40; percent <= 100; percent += 2) {
    const float scale = grid.storable(plain * percent / 100);
    consider(scale);
    consider(-scale);
  }
  return best;
}

template <typename Number>
void append_number(std::vector<uint8_t>& bytes, Number number) {
  const auto* first = reinterpret_cast<const uint8_t*>(&number);
  bytes.insert(bytes.end(), first, first + sizeof number);
}

}  // namespace

std::vector<float> values_of_row(const ngrams::Matrix& matrix, int32_t row) {
  std::vector<float> values(matrix.columns);
  for (int32_t column = 0; column < matrix.columns; ++column) values[column] = matrix.at(row, column);
  return values;
}

MatrixEncoder::MatrixEncoder(MatrixType type, int32_t columns, int32_t bits)
    : shape_{type, 0, columns, bits} {}

void MatrixEncoder::add_row_of(const ngrams::Matrix& source, int32_t row) {
  add_row(values_of_row(source, row), source.scale(row));
}

void MatrixEncoder::add_row(std::span<const float> values, float known_scale) {
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    fail(ErrorCode::Damaged, "a matrix's values overflow; get the file again");
  }
  ++shape_.rows;
  if (shape_.type == MatrixType::Float32) {
    for (const float value : values) append_number(data_, value);
  } else if (shape_.type == MatrixType::BFloat16) {
    for (const float value : values) append_number(data_, float_to_bfloat16(value));
  } else {
    add_integers(values, known_scale);
  }
}

void MatrixEncoder::add_integers(std::span<const float> values, float known_scale) {
  const CodeGrid grid = CodeGrid::of(shape_);
  const float scale = best_row_scale(values, grid, known_scale);
  grid.has_short_scales ? append_number(scales_, float_to_bfloat16(scale)) : append_number(scales_, scale);

  const size_t start = data_.size();
  data_.resize(start + (values.size() * grid.bits + 7) / 8);
  for (size_t column = 0; column < values.size(); ++column) {
    // Uint4 alone fills a byte from its high end.
    const size_t bit = (shape_.type == MatrixType::Uint4 ? column ^ 1 : column) * grid.bits;
    const unsigned field = grid.code_of(values[column], scale) << bit % 8;
    data_[start + bit / 8] |= field;
    if (field > 0xFF) data_[start + bit / 8 + 1] |= field >> 8;
  }
}

ngrams::Matrix MatrixEncoder::matrix() const {
  ngrams::Matrix matrix = shape_;
  matrix.data = data_;
  matrix.scales = scales_;
  return matrix;
}

}  // namespace textlite::android

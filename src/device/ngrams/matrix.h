#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "device/kernels/kernel_table.h"

namespace textlite::ngrams {

/// How a matrix stores its elements. The last three hold integers, to be multiplied by their row's scale.
enum class MatrixType {
  Float32,
  BFloat16,  // the high half of a float32
  Uint8,     // byte - 128; bfloat16 scales
  Uint4,     // 16 * nibble - 120, high nibble first; bfloat16 scales
  Packed,    // field - 2^(bits - 1), fields of 1 to 8 bits, least significant first; float32 scales
};

std::string_view name_of(MatrixType type);

/// A row-major matrix, borrowed from a file. Nothing needs alignment, and any thread may read it.
struct Matrix {
  MatrixType type = MatrixType::Float32;
  int32_t rows = 0;
  int32_t columns = 0;
  /// The width of a Packed field.
  int32_t bits = 8;
  /// Rows are equally long, and only Packed ones may have bits to spare.
  std::span<const uint8_t> data;
  std::span<const uint8_t> scales;

  size_t row_bytes() const { return data.size() / rows; }
  size_t bytes() const { return data.size() + scales.size(); }
  /// 1 for a type without scales.
  float scale(int32_t row) const;
  float at(int32_t row, int32_t column) const;
};

/// Throws ErrorCode::Damaged unless the sizes agree and every number is finite. Whatever else takes a Matrix
/// relies on that.
void validate(const Matrix& matrix);

using kernels::WeightedRow;

/// Adds the weighted rows, in order, to `sum`, which has a value for each column.
/// Throws ErrorCode::BadInput for a row that the table lacks or a `sum` of another length.
/// Every instruction set gives the same bits.
void add_rows(const Matrix& table, std::span<const WeightedRow> rows, std::span<float> sum,
              const kernels::KernelTable& isa = kernels::active_kernels());

/// Adds the mean of the rows to `sum`, each term computed in double precision. Throws as `add_rows` does.
void add_mean_of_rows(const Matrix& table, std::span<const int32_t> rows, std::span<float> sum);

}  // namespace textlite::ngrams

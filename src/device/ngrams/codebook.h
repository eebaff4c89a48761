#pragma once

#include <cstdint>
#include <span>

namespace textlite::ngrams {

/// An embedding table whose rows are codes, as MediaPipe's KmeansEmbeddingLookup has it: a row's vector is
/// the codebook entries that its codes name, laid end to end. It borrows both arrays, and is safe to share
/// between threads.
class CodebookTable {
 public:
  /// `codes` is [rows, codes_per_row] and `codebook` is [entries, block]. Throws ErrorCode::Damaged for an
  /// empty or ragged array, or a code past the codebook.
  CodebookTable(std::span<const uint8_t> codes, int64_t codes_per_row, std::span<const float> codebook,
                int64_t block);

  int64_t rows() const { return rows_; }
  int64_t columns() const { return codes_per_row_ * block_; }
  /// The table without the rows before this one.
  CodebookTable from_row(int64_t row) const {
    CodebookTable rest = *this;
    rest.codes_ += row * codes_per_row_;
    rest.rows_ -= row;
    return rest;
  }

  /// Writes the mean of the rows before the first id 0, or zeros if there are none, to `columns()` values.
  /// Throws ErrorCode::BadInput for an id that is not a row.
  void mean_of_rows(std::span<const int32_t> ids, float* mean) const;
  /// Writes the sum of all these rows, each of which must be one of the table's.
  void sum_of_rows(std::span<const int32_t> ids, float* sum) const;

 private:
  const uint8_t* codes_;
  const float* codebook_;
  int64_t codes_per_row_;
  int64_t block_;
  int64_t rows_ = 0;
  /// Not 0 where code c stands for step * (c - 128), so that the codes themselves can be summed.
  float step_ = 0;
};

}  // namespace textlite::ngrams

#include "device/ngrams/matrix.h"

#include <optional>

#include "device/base/error.h"
#include "device/base/half.h"
#include "device/graph/dtype.h"

namespace textlite::ngrams {
namespace {

int packed_value(const uint8_t* row, size_t column, int bits) {
  const auto byte = static_cast<size_t>(uint64_t{column} * bits / 8);
  const int shift = column * bits % 8;
  unsigned window = row[byte];
  if (shift + bits > 8) window |= row[byte + 1] << 8;
  return static_cast<int>((window >> shift) & ((1U << bits) - 1)) - (1 << (bits - 1));
}

float stored_value(const Matrix& matrix, const uint8_t* row, size_t column) {
  switch (matrix.type) {
    case MatrixType::Float32:
      return load_element<float>(row, column);
    case MatrixType::BFloat16:
      return bfloat16_to_float(load_element<uint16_t>(row, column));
    case MatrixType::Uint8:
      return row[column] - 128;
    case MatrixType::Uint4:
      return (column % 2 == 0 ? row[column / 2] & 0xF0 : (row[column / 2] & 0x0F) << 4) - 120;
    case MatrixType::Packed:
      break;
  }
  return packed_value(row, column, matrix.bits);
}

using RowEncoding = kernels::EmbeddingBag::Encoding;

struct MatrixFormat {
  std::string_view name;
  int element_bits;
  int scale_bytes;
  std::optional<RowEncoding> encoding;
};

const MatrixFormat& facts_of(MatrixType type) {
  static constexpr MatrixFormat kFacts[] = {{"float32", 32, 0, RowEncoding::Float32},
                                            {"bfloat16", 16, 0, RowEncoding::BFloat16},
                                            {"uint8", 8, 2, RowEncoding::Uint8},
                                            {"uint4", 4, 2, RowEncoding::Uint4},
                                            {"packed", 0, 4, std::nullopt}};
  return kFacts[static_cast<int>(type)];
}

bool data_fits_shape(const Matrix& matrix) {
  if (matrix.data.size() % matrix.rows != 0) return false;
  const uint64_t row_bits = uint64_t{matrix.row_bytes()} * 8;
  const uint64_t columns = matrix.columns;
  if (matrix.type == MatrixType::Packed) return row_bits >= columns * matrix.bits;
  return row_bits == columns * facts_of(matrix.type).element_bits;
}

/// Whether no float32 or bfloat16 of these has the exponent of infinity and NaN.
bool all_finite(std::span<const uint8_t> numbers, size_t width) {
  constexpr uint16_t kExponent = 0x7F80;
  bool finite = true;
  for (size_t end = width; end <= numbers.size(); end += width) {
    finite &= (load_element<uint16_t>(numbers.data() + end - 2) & kExponent) != kExponent;
  }
  return finite;
}

void check_sum_length(const Matrix& table, std::span<const float> sum) {
  if (sum.size() != table.columns) {
    fail(ErrorCode::BadInput, "a vector of {} values cannot take rows of {}", sum.size(), table.columns);
  }
}

inline void check_row(const Matrix& table, int32_t row) {
  if (row < 0 || row >= table.rows) fail(ErrorCode::BadInput, "no row {} in a table of {}", row, table.rows);
}

}  // namespace

std::string_view name_of(MatrixType type) { return facts_of(type).name; }

float Matrix::scale(int32_t row) const {
  if (scales.empty()) return 1;
  if (type == MatrixType::Packed) return load_element<float>(scales.data(), row);
  return bfloat16_to_float(load_element<uint16_t>(scales.data(), row));
}

float Matrix::at(int32_t row, int32_t column) const {
  return stored_value(*this, data.data() + row * row_bytes(), column) * scale(row);
}

void validate(const Matrix& matrix) {
  const MatrixFormat& facts = facts_of(matrix.type);
  if (matrix.rows <= 0 || matrix.columns <= 0) {
    fail(ErrorCode::Damaged, "a matrix cannot be {} x {}", matrix.rows, matrix.columns);
  }
  if (matrix.type == MatrixType::Packed && (matrix.bits < 1 || matrix.bits > 8)) {
    fail(ErrorCode::Damaged, "a value has 1 to 8 bits, not {}", matrix.bits);
  }
  if (!data_fits_shape(matrix)) {
    fail(ErrorCode::Damaged, "{} bytes do not hold {} x {} {} values", matrix.data.size(), matrix.rows,
         matrix.columns, facts.name);
  }
  if (matrix.scales.size() != static_cast<uint64_t>(matrix.rows) * facts.scale_bytes) {
    fail(ErrorCode::Damaged, "{} bytes of scales do not fit {} {} rows", matrix.scales.size(), matrix.rows,
         facts.name);
  }
  const bool finite = facts.scale_bytes > 0 ? all_finite(matrix.scales, facts.scale_bytes)
                                            : all_finite(matrix.data, facts.element_bits / 8);
  if (!finite) fail(ErrorCode::Damaged, "a matrix holds infinity or NaN");
}

void add_rows(const Matrix& table, std::span<const WeightedRow> rows, std::span<float> sum,
              const kernels::KernelTable& isa) {
  check_sum_length(table, sum);
  for (const WeightedRow& weighted : rows) check_row(table, weighted.row);
  const size_t row_bytes = table.row_bytes();
  const auto kernel = isa.embedding_bag;
  const std::optional<RowEncoding> encoding = facts_of(table.type).encoding;
  if (kernel != nullptr && encoding && sum.size() >= kernels::EmbeddingBag::kFewestColumns) {
    return kernel({*encoding, table.data.data(), row_bytes, table.scales.data(), rows.data(), rows.size(),
                   sum.data(), sum.size()});
  }
  for (const auto [row, weight] : rows) {
    const uint8_t* values = table.data.data() + row * row_bytes;
    const float factor = weight * table.scale(row);
    for (size_t column = 0; column < sum.size(); ++column) {
      sum[column] += stored_value(table, values, column) * factor;
    }
  }
}

void add_mean_of_rows(const Matrix& table, std::span<const int32_t> rows, std::span<float> sum) {
  check_sum_length(table, sum);
  if (rows.empty()) return;
  const size_t row_bytes = table.row_bytes();
  const double share = 1.0 / rows.size();
  for (const int32_t row : rows) {
    check_row(table, row);
    const uint8_t* values = table.data.data() + row * row_bytes;
    const double scale = table.scale(row);
    for (size_t column = 0; column < sum.size(); ++column) {
      sum[column] += static_cast<float>(share * stored_value(table, values, column) * scale);
    }
  }
}

}  // namespace textlite::ngrams

#include "tools/tune/multiplier.h"

#include <string_view>

namespace textlite::tune {
namespace {

using kernels::Accumulate;
using kernels::divide_up;
using kernels::MatrixView;

const Bfloat16Kernels* bfloat16_kernels() {
  const std::string_view name = kernels::active_kernels().name;
  return name == "avx512" || name == "amx" ? avx512_bfloat16_kernels(name == "amx") : nullptr;
}

MatrixView band_of(MatrixView matrix, int64_t first, int64_t most = kPanelColumns) {
  matrix.data += first * matrix.row_stride;
  matrix.rows = std::min(most, matrix.rows - first);
  return matrix;
}

}  // namespace

Precision fastest_precision() {
  return bfloat16_kernels() != nullptr ? Precision::Bfloat16 : Precision::Float32;
}

Multiplier::Multiplier(ThreadPool& threads, Precision precision)
    : threads_(threads),
      bfloat16_(precision == Precision::Bfloat16 ? bfloat16_kernels() : nullptr),
      by_thread_(threads.threads()) {}

void Multiplier::multiply(const MatrixView& left, const MatrixView& right, float* out,
                          Accumulate accumulate) {
  if (bfloat16_ != nullptr) return multiply_bfloat16(left, right, out, accumulate);
  multiply_floats(left, right, out, accumulate);
}

void Multiplier::for_each_block(int64_t rows, int64_t columns,
                                FunctionRef<void(const Block&, Scratch&)> body) {
  const int64_t panels = divide_up(columns, kPanelColumns);
  // Each part packs the panel again, so rows are cut only to give every thread some work.
  const int64_t parts =
      std::min(divide_up(2 * threads_.threads() - 1, panels), divide_up(rows, kPanelColumns));
  threads_.for_each(panels * parts, [&](int64_t index, int thread) {
    const int64_t row = kernels::part_start(rows, parts, index % parts);
    const int64_t column = index / parts * kPanelColumns;
    body({row, kernels::part_start(rows, parts, index % parts + 1) - row, column,
          static_cast<int>(std::min<int64_t>(kPanelColumns, columns - column))},
         by_thread_[thread]);
  });
}

void Multiplier::multiply_floats(MatrixView left, const MatrixView& right, float* out,
                                 Accumulate accumulate) {
  if (left.column_stride != 1) {  // transposed once here, instead of once for each panel
    float* const rows = left_.reserve(left.rows * left.columns);
    threads_.for_each(divide_up(left.rows, kPanelColumns), [&](int64_t index, int) {
      kernels::copy_columns(floats_, band_of(left, index * kPanelColumns), 0, static_cast<int>(left.columns),
                            rows + index * kPanelColumns * left.columns, left.columns);
    });
    left = MatrixView::row_major(rows, left.rows, left.columns);
  }
  for_each_block(left.rows, right.columns, [&](const Block& block, Scratch& scratch) {
    kernels::gemm_on_one_thread(floats_, band_of(left, block.row, block.rows),
                                band_of(right.transposed(), block.column).transposed(),
                                out + block.row * right.columns + block.column, right.columns, accumulate,
                                scratch.reserve(kernels::kGemmScratch));
  });
}

int64_t Multiplier::pairs_for(int64_t depth) const {
  return kernels::round_up(divide_up(depth, 2), bfloat16_->pair_group);
}

void Multiplier::pair_by_row(const MatrixView& band, uint32_t* to) const {
  const int64_t pairs = pairs_for(band.columns);
  for (int64_t row = 0; row < band.rows; ++row, to += pairs) {
    bfloat16_->pair_neighbours(band.data + row * band.row_stride, band.columns, to);
    std::fill(to + divide_up(band.columns, 2), to + pairs, 0);
  }
}

void Multiplier::pair_by_depth(const MatrixView& band, uint32_t* to) const {
  uint32_t* const end = to + pairs_for(band.columns) * kPanelColumns;
  for (int64_t depth = 0; depth < band.columns; depth += 2, to += kPanelColumns) {
    const float* const first = band.data + depth * band.column_stride;
    bfloat16_->pair_rows(first, depth + 1 < band.columns ? first + band.column_stride : nullptr,
                         static_cast<int>(band.rows), to);
  }
  std::fill(to, end, 0);
}

void Multiplier::multiply_bfloat16(const MatrixView& left, const MatrixView& right, float* out,
                                   Accumulate accumulate) {
  const int64_t pairs = pairs_for(left.columns);
  const int64_t panel_size = pairs * kPanelColumns;
  constexpr size_t kPairBytes = sizeof(uint32_t);
  auto* const rows = left_.reserve<uint32_t>((left.rows + bfloat16_->rows) * pairs);
  threads_.for_each(divide_up(left.rows, kPanelColumns), [&](int64_t index, int thread) {
    const MatrixView band = band_of(left, index * kPanelColumns);
    if (band.column_stride == 1) return pair_by_row(band, rows + index * panel_size);
    auto* const by_depth = by_thread_[thread].reserve<uint32_t>(panel_size);
    pair_by_depth(band, by_depth);
    floats_.transpose(by_depth, kPanelColumns * kPairBytes, static_cast<int>(pairs),
                      static_cast<int>(band.rows), rows + index * panel_size, pairs * kPairBytes);
  });

  for_each_block(left.rows, right.columns, [&](const Block& block, Scratch& scratch) {
    auto* const panel = scratch.reserve<uint32_t>(2 * panel_size);
    const MatrixView band = band_of(right.transposed(), block.column);
    if (band.row_stride == 1) {
      pair_by_depth(band, panel);
    } else {
      if (block.columns < kPanelColumns) std::fill_n(panel, panel_size, 0);
      pair_by_row(band, panel + panel_size);
      floats_.transpose(panel + panel_size, static_cast<ptrdiff_t>(pairs * kPairBytes), block.columns,
                        static_cast<int>(pairs), panel, kPanelColumns * kPairBytes);
    }
    const kernels::MatrixUnitScope matrix_unit(kernels::active_kernels());
    kernels::for_each_row_tile(block.rows, bfloat16_->rows, [&](int64_t first, int count) {
      const int64_t row = block.row + first;
      bfloat16_->run({rows + row * pairs, panel, pairs, out + row * right.columns + block.column,
                      right.columns, count, block.columns, accumulate == Accumulate::Yes});
    });
  });
}

}  // namespace textlite::tune

#pragma once

#include <cstdint>

#include "device/base/thread_pool.h"

namespace textlite::kernels {

/// A float matrix with any strides, so that a transpose is only another view.
struct MatrixView {
  const float* data = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 1;

  static MatrixView row_major(const float* data, int64_t rows, int64_t columns) {
    return {data, rows, columns, columns, 1};
  }
  MatrixView transposed() const { return {data, columns, rows, column_stride, row_stride}; }
};

enum class Accumulate { No, Yes };

/// out (+)= left x right, on the tuned tiles. It allocates, so it is for tools and not for running models.
void multiply(const MatrixView& left, const MatrixView& right, float* out, int64_t out_stride,
              ThreadPool& threads, Accumulate accumulate = Accumulate::No);

}  // namespace textlite::kernels

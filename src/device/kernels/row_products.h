#pragma once

#include <cstddef>
#include <cstdint>

namespace textlite::kernels {

/// sums[row] = rows[row] · vector, exactly, over rows that lie end to end. A search reads each row once, so
/// unlike a GEMM's weights they are not packed.
struct RowProducts {
  /// A kernel may read this far past the end of a row. The vector has that many zeros after its own end.
  static constexpr size_t kStep = 32;

  const int8_t* rows;
  size_t count;
  size_t width;
  const int16_t* vector;
  int32_t* sums;
};

}  // namespace textlite::kernels

#pragma once

#include <vector>

#include "device/kernels/gemm.h"

namespace textlite::exporter {

struct PrincipalAxis {
  float variance = 0;
  /// Of length 1, or all zeros where there is no variance.
  std::vector<float> direction;
};

/// Principal component analysis of rows whose mean is 0: an axis for each column, the widest first.
std::vector<PrincipalAxis> principal_axes(const kernels::MatrixView& rows, ThreadPool& threads);

}  // namespace textlite::exporter

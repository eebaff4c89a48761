#include "tools/export/principal_axes.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace textlite::exporter {

// One-sided Jacobi (Hestenes, 1958): pairs of the covariance's rows are rotated until all are orthogonal.
// Each is then an eigenvector times its eigenvalue.
std::vector<PrincipalAxis> principal_axes(const kernels::MatrixView& rows, ThreadPool& threads) {
  constexpr int kMostSweeps = 30;
  constexpr double kOrthogonal = 1e-5;
  const kernels::ElementwiseKernels& simd = kernels::elementwise();
  const size_t size = rows.columns;
  std::vector<float> covariance(size * size);
  kernels::gemm(rows.transposed(), rows, covariance.data(), rows.columns, threads);
  std::vector<PrincipalAxis> axes(size);
  for (size_t index = 0; index < size; ++index) {
    axes[index].direction.resize(size);
    simd.add_scaled(&covariance[index * size], 1 / static_cast<float>(rows.rows),
                    axes[index].direction.data(), size);
  }
  const auto dot = [&](const PrincipalAxis& left, const PrincipalAxis& right) -> double {
    return simd.dot(left.direction.data(), right.direction.data(), size);
  };
  const auto scale = [&](std::vector<float>& values, float factor) {
    simd.binary(kernels::Binary::Mul, kernels::Broadcast::Right, values.data(), &factor, values.data(), size);
  };

  std::vector<float> before;
  bool has_turned = true;
  for (int sweep = 0; sweep < kMostSweeps && std::exchange(has_turned, false); ++sweep) {
    for (auto first = axes.begin(); first != axes.end(); ++first) {
      for (auto second = first + 1; second != axes.end(); ++second) {
        const double shared = dot(*first, *second);
        const double first_square = dot(*first, *first);
        const double second_square = dot(*second, *second);
        if (!(std::abs(shared) > kOrthogonal * std::sqrt(first_square * second_square))) continue;
        const double angle = std::atan2(2 * shared, first_square - second_square) / 2;
        const auto sine = static_cast<float>(std::sin(angle));
        const auto cosine = static_cast<float>(std::cos(angle));
        before = first->direction;
        scale(first->direction, cosine);
        simd.add_scaled(second->direction.data(), sine, first->direction.data(), size);
        scale(second->direction, cosine);
        simd.add_scaled(before.data(), -sine, second->direction.data(), size);
        has_turned = true;
      }
    }
  }
  for (PrincipalAxis& axis : axes) {
    axis.variance = static_cast<float>(std::sqrt(dot(axis, axis)));
    scale(axis.direction, axis.variance > 0 ? 1 / axis.variance : 0);
  }
  std::ranges::stable_sort(axes, std::greater(), &PrincipalAxis::variance);
  return axes;
}

}  // namespace textlite::exporter

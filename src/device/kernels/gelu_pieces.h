#pragma once

namespace textlite::kernels {

/// gelu(x) = max(x, 0) - dip(|x|), and the dip is a cubic within 5e-7 around each multiple of 1 / kPerUnit.
/// For instruction sets that can look coefficients up in registers.
struct GeluPieces {
  static constexpr int kCount = 32;
  static constexpr int kTerms = 4;
  static constexpr float kPerUnit = 5.5F;

  /// By power of |x|. The last piece is zero.
  alignas(64) float coefficients[kTerms][kCount];
};

const GeluPieces& gelu_pieces();

}  // namespace textlite::kernels

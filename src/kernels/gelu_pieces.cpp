#include "kernels/gelu_pieces.h"

#include <cmath>
#include <numbers>

namespace textlite::kernels {
namespace {

double dip_at(double piece) {
  const double x = piece / GeluPieces::kPerUnit;
  return x * std::erfc(x / std::numbers::sqrt2) / 2;
}

/// Interpolates at the four Chebyshev nodes, +-outer and +-inner: the even part gives the terms 0 and 2, and
/// the odd part the terms 1 and 3.
GeluPieces fit_gelu_pieces() {
  const double outer = std::cos(std::numbers::pi / 8) / 2;
  const double inner = std::sin(std::numbers::pi / 8) / 2;
  GeluPieces pieces{};
  for (int piece = 0; piece < GeluPieces::kCount - 1; ++piece) {
    for (int odd = 0; odd < 2; ++odd) {
      const auto part = [&](double t) {
        return odd ? (dip_at(piece + t) - dip_at(piece - t)) / (2 * t)
                   : (dip_at(piece + t) + dip_at(piece - t)) / 2;
      };
      const double higher = (part(outer) - part(inner)) / (outer * outer - inner * inner);
      pieces.coefficients[odd][piece] = static_cast<float>(part(inner) - higher * inner * inner);
      pieces.coefficients[odd + 2][piece] = static_cast<float>(higher);
    }
  }
  return pieces;
}

}  // namespace

const GeluPieces& gelu_pieces() {
  static const GeluPieces pieces = fit_gelu_pieces();
  return pieces;
}

}  // namespace textlite::kernels

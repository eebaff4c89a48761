// Fits GELU's piecewise cubic. It is compiled once, for no instruction set in particular.
#include <array>
#include <cmath>
#include <numbers>

#include "device/kernels/vector/math.h"

namespace textlite::kernels {
namespace {

double dip_at(double piece) {
  const double x = piece / GeluPieces::kPerUnit;
  return x * std::erfc(x / std::numbers::sqrt2) / 2;
}

/// By power of the distance from the piece's centre, in pieces. It interpolates at the four Chebyshev nodes,
/// +-outer and +-inner: the even part gives the terms 0 and 2, and the odd part the terms 1 and 3.
std::array<double, GeluPieces::kTerms> fit_piece(int piece) {
  const double outer = std::cos(std::numbers::pi / 8) / 2;
  const double inner = std::sin(std::numbers::pi / 8) / 2;
  std::array<double, GeluPieces::kTerms> terms{};
  for (int odd = 0; odd < 2; ++odd) {
    const auto part = [&](double t) {
      return odd ? (dip_at(piece + t) - dip_at(piece - t)) / (2 * t)
                 : (dip_at(piece + t) + dip_at(piece - t)) / 2;
    };
    terms[odd + 2] = (part(outer) - part(inner)) / (outer * outer - inner * inner);
    terms[odd] = part(inner) - terms[odd + 2] * inner * inner;
  }
  return terms;
}

GeluPieces fit_gelu_pieces() {
  GeluPieces pieces{};
  for (int piece = 0; piece < GeluPieces::kCount - 1; ++piece) {
    auto terms = fit_piece(piece);
    // Horner's scheme, repeated, moves the origin from the piece's centre to zero.
    for (int lowest = 0; lowest < GeluPieces::kTerms; ++lowest) {
      for (int term = GeluPieces::kTerms - 2; term >= lowest; --term) terms[term] -= piece * terms[term + 1];
      pieces.coefficients[lowest][piece] =
          static_cast<float>(terms[lowest] * std::pow(GeluPieces::kPerUnit, lowest));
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

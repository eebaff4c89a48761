#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "device/tasks/session.h"

namespace textlite::search {

double dot_product(std::span<const float> left, std::span<const float> right);

/// The embedding in the form whose dot products rank texts: for a model of cosines, of length 1. Throws
/// unless it has that many finite values.
std::vector<float> comparable_vector(const Model& model, Prediction&& prediction, size_t dimensions);

/// Writes a byte for each value, and returns the scale: vector ≈ centre + scale * bytes.
float quantize_vector(std::span<const float> vector, std::span<const float> centre, int8_t* bytes);

/// A query's vector in 16 bits. Its integer products with stored rows are exact, and so the same everywhere.
class QueryVector {
 public:
  QueryVector(std::span<const float> vector, std::span<const float> centre);

  /// Fills a dot product for each scale. `rows` is readable for 32 bytes past its end.
  void score(const int8_t* rows, std::span<const float> scales, float* scores) const;

  /// What an unrelated text scores, roughly, and what the query itself would.
  float unrelated_score() const { return centre_product_; }
  float own_score() const { return own_product_; }

 private:
  std::vector<int16_t> values_;
  size_t dimensions_;
  float step_ = 0;
  float centre_product_;
  float own_product_;
};

}  // namespace textlite::search

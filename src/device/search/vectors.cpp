#include "device/search/vectors.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "device/kernels/kernel_table.h"
#include "device/search/format.h"

namespace textlite::search {
namespace {

void scalar_row_products(const kernels::RowProducts& job) {
  for (size_t row = 0; row < job.count; ++row) {
    int32_t sum = 0;
    for (size_t i = 0; i < job.width; ++i) sum += job.rows[row * job.width + i] * job.vector[i];
    job.sums[row] = sum;
  }
}

}  // namespace

double dot_product(std::span<const float> left, std::span<const float> right) {
  double sum = 0;
  for (size_t i = 0; i < left.size(); ++i) sum += static_cast<double>(left[i]) * right[i];
  return sum;
}

std::vector<float> comparable_vector(const Model& model, Prediction&& prediction, size_t dimensions) {
  constexpr double kLongestVector = 1e9;
  std::vector<float> vector = std::move(prediction.embedding);
  if (vector.size() != dimensions || vector.empty() || dimensions > kMaxDimensions) {
    fail(ErrorCode::BadInput, "the model gave a vector of {} values, where the index takes {}", vector.size(),
         std::clamp<size_t>(dimensions, 1, kMaxDimensions));
  }
  const double length = std::sqrt(dot_product(vector, vector));
  if (std::isnan(length) || length > kLongestVector)
    fail(ErrorCode::BadInput, "the model gave a vector that is not finite; export it again");
  if (model.description().manifest.similarity == Similarity::Cosine && length > 0) {
    for (float& value : vector) value = static_cast<float>(value / length);
  }
  return vector;
}

float quantize_vector(std::span<const float> vector, std::span<const float> centre, int8_t* bytes) {
  double largest = 0;
  for (size_t i = 0; i < vector.size(); ++i)
    largest = std::max<double>(largest, std::abs(vector[i] - centre[i]));
  const double factor = largest > 0 ? INT8_MAX / largest : 0;
  double squares = 0;
  double products = 0;
  for (size_t i = 0; i < vector.size(); ++i) {
    const double rest = vector[i] - centre[i];
    bytes[i] = static_cast<int8_t>(std::lrint(rest * factor));
    squares += rest * rest;
    products += rest * bytes[i];
  }
  // This scale leaves no error along the vector itself, which is where the queries that find it point.
  return products > 0 ? static_cast<float>(squares / products) : 0;
}

QueryVector::QueryVector(std::span<const float> vector, std::span<const float> centre)
    : values_(vector.size() + kernels::RowProducts::kStep),
      dimensions_(vector.size()),
      centre_product_(static_cast<float>(dot_product(vector, centre))),
      own_product_(static_cast<float>(dot_product(vector, vector))) {
  // No sum may overflow, even with a row that is all -128.
  constexpr double kMostInAll = 1 << 23;
  double largest = 0;
  double total = 0;
  for (const float value : vector) {
    largest = std::max<double>(largest, std::abs(value));
    total += std::abs(value);
  }
  const double step = std::max(largest / INT16_MAX, total / kMostInAll);
  if (step == 0) return;
  step_ = static_cast<float>(step);
  for (size_t i = 0; i < vector.size(); ++i) values_[i] = static_cast<int16_t>(std::lrint(vector[i] / step));
}

void QueryVector::score(const int8_t* rows, std::span<const float> scales, float* scores) const {
  // Beyond it, the difference of two scores might not be a number, and could not be sorted.
  constexpr float kHighestScore = 1e30F;
  const auto kernel = kernels::active_kernels().row_products;
  std::array<int32_t, 64> sums{};
  for (size_t first = 0; first < scales.size(); first += sums.size()) {
    const size_t count = std::min(sums.size(), scales.size() - first);
    (kernel != nullptr ? kernel : scalar_row_products)(
        {rows + first * dimensions_, count, dimensions_, values_.data(), sums.data()});
    bool is_sound = true;
    for (size_t row = 0; row < count; ++row) {
      const float score = centre_product_ + static_cast<float>(sums[row]) * step_ * scales[first + row];
      is_sound &= std::abs(score) < kHighestScore;
      scores[first + row] = score;
    }
    if (!is_sound) fail_as_damaged_index("a vector's scale is out of range");
  }
}

}  // namespace textlite::search

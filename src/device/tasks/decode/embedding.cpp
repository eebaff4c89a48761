#include <algorithm>
#include <cmath>
#include <numeric>

#include "device/tasks/decode/decoder.h"

namespace textlite {
namespace {

double dot_product(const std::vector<float>& left, const std::vector<float>& right) {
  double sum = 0;
  for (size_t index = 0; index < std::min(left.size(), right.size()); ++index)
    sum += double{left[index]} * right[index];
  return sum;
}

void divide_all(std::vector<float>& vector, double divisor) {
  constexpr double kSmallestDivisor = 1e-12;
  for (float& value : vector) value = static_cast<float>(value / std::max(divisor, kSmallestDivisor));
}

/// A picture's features are a plane for each channel.
std::vector<float> mean_of_planes(std::span<const float> values, size_t plane_size) {
  std::vector<float> means;
  for (; !values.empty(); values = values.subspan(plane_size)) {
    means.push_back(std::accumulate(values.begin(), values.begin() + plane_size, 0.0) / plane_size);
  }
  return means;
}

float similarity_of(Similarity kind, const std::vector<float>& left, const std::vector<float>& right) {
  if (kind == Similarity::Cosine) return cosine(left, right);
  if (kind == Similarity::Dot) return static_cast<float>(dot_product(left, right));
  double sum = 0;
  for (size_t index = 0; index < std::min(left.size(), right.size()); ++index) {
    const double difference = std::abs(double{left[index]} - right[index]);
    sum += kind == Similarity::Euclidean ? difference * difference : difference;
  }
  return static_cast<float>(kind == Similarity::Euclidean ? -std::sqrt(sum) : -sum);
}

class EmbeddingDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

  void add(const Feed& feed, TensorViews outputs) override {
    const Shape& shape = outputs[model_.heads[0].output].shape;
    const bool is_per_token = model_.has_own_manifest && shape.rank() == 3 && !feed.encodings.empty();
    std::vector<float> embedding = is_per_token ? pooled(feed, outputs) : values(outputs);
    if (model_.has_own_manifest && shape.rank() == 4)
      embedding = mean_of_planes(embedding, shape.count(2, 4));
    if (&feed == request_.feeds.data()) {
      prediction_.embedding = std::move(embedding);
    } else {
      prediction_.similarity = similarity_of(model_.manifest.similarity, prediction_.embedding, embedding);
    }
  }

 private:
  std::vector<float> pooled(const Feed& feed, TensorViews outputs) const {
    const Pooling pooling = model_.manifest.pooling;
    const size_t length = outputs[model_.heads[0].output].shape[1];
    size_t end = std::max<size_t>(std::min(feed.encodings[0].size(), length), 1);
    size_t first = std::min(feed.unpooled_tokens, end - 1);
    if (pooling == Pooling::FirstToken) end = first + 1;
    if (pooling == Pooling::LastToken) first = end - 1;

    std::vector<float> result;
    double total_weight = 0;
    for (size_t token = first; token < end; ++token) {
      const std::vector<float> state = token_values(outputs, token);
      const float weight = pooling == Pooling::WeightedMean ? token + 1 : 1;
      total_weight += weight;
      result.resize(state.size(), pooling == Pooling::Max ? -INFINITY : 0);
      for (size_t index = 0; index < state.size(); ++index) {
        result[index] = pooling == Pooling::Max ? std::max(result[index], state[index])
                                                : result[index] + weight * state[index];
      }
    }
    if (pooling != Pooling::Max)
      divide_all(result, pooling == Pooling::MeanSqrtLength ? std::sqrt(total_weight) : total_weight);
    if (model_.manifest.normalize) divide_all(result, std::sqrt(dot_product(result, result)));
    return result;
  }
};

}  // namespace

float cosine(const std::vector<float>& left, const std::vector<float>& right) {
  const double lengths = std::sqrt(dot_product(left, left) * dot_product(right, right));
  return lengths == 0 ? 0 : static_cast<float>(dot_product(left, right) / lengths);
}

std::unique_ptr<Decoder> make_embedding_decoder(const DecodeRequest& request) {
  return std::make_unique<EmbeddingDecoder>(request);
}

}  // namespace textlite

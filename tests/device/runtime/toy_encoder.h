#pragma once

#include <algorithm>
#include <random>

#include "device/runtime/executor.h"
#include "tools/write/graph_builder.h"

namespace textlite {

enum class ToyHead { FirstToken, EveryToken, MaskedSum, UnmaskedSum };

struct ToyOptions {
  ToyHead head = ToyHead::FirstToken;
  int32_t batch = 1;
  bool free_length = false;
  bool int8 = false;
  /// Makes the intermediate tensors of the last layer outputs too, so that its patterns must stay apart.
  bool expose_intermediates = false;
};

/// A two-layer encoder with random weights. It takes embeddings [batch, tokens, width] and a float mask.
class ToyEncoder {
 public:
  static constexpr int32_t kTokens = 40;
  static constexpr int32_t kWidth = 96;
  static constexpr int32_t kHeads = 3;

  static Graph build(const ToyOptions& options) { return ToyEncoder(options).finish(); }

 private:
  explicit ToyEncoder(const ToyOptions& options) : options_(options) {}

  Graph finish() {
    const std::optional<int> free_axis = options_.free_length ? std::optional(1) : std::nullopt;
    TensorId x = b_.input("x", DType::Float32, {options_.batch, kTokens, kWidth}, free_axis);
    const TensorId mask = b_.input("mask", DType::Float32, {options_.batch, kTokens}, free_axis);
    const TensorId key_bias =
        b_.reshape(b_.mul(b_.sub(mask, b_.scalar(1)), b_.scalar(1e4F)), {options_.batch, 1, 1, -1});
    for (int layer = 0; layer < 2; ++layer) {
      exposing_ = options_.expose_intermediates && layer == 1;
      x = norm(b_.add(dense(attention(x, key_bias), kWidth), x));
      x = norm(b_.add(x, expose(dense(b_.apply(OpCode::Gelu, {expose(dense(x, 2 * kWidth))}), kWidth))));
    }
    if (options_.head == ToyHead::FirstToken) x = b_.slice(x, 1, 0, 1);
    if (options_.head == ToyHead::MaskedSum) x = b_.mul(x, b_.reshape(mask, {options_.batch, -1, 1}));
    if (options_.head == ToyHead::MaskedSum || options_.head == ToyHead::UnmaskedSum) {
      x = b_.reduce(OpCode::Sum, x, 1, false);
    }
    b_.output("y", dense(x, 5));
    for (const TensorId id : exposed_) b_.output("exposed", id);
    return std::move(b_).finish();
  }

  TensorId expose(TensorId id) {
    if (exposing_) exposed_.push_back(id);
    return id;
  }

  TensorId random(const Shape& shape, float low, float high) {
    std::vector<float> values(shape.count());
    for (float& value : values) value = std::uniform_real_distribution(low, high)(random_);
    return b_.floats("weights", shape, std::move(values));
  }

  TensorId dense(TensorId x, int32_t outputs) {
    const TensorId weights = random({outputs, b_.shape(x)[-1]}, -0.2F, 0.2F);
    if (options_.int8) {
      Tensor& tensor = b_.tensor(weights);
      std::vector<int8_t> steps;
      for (const float value : tensor.data.as<float>()) steps.push_back(static_cast<int8_t>(value * 600));
      tensor.type = DType::Int8;
      tensor.data = Bytes::own(std::move(steps));
      tensor.quantization = {.scales = {1.0F / 600}, .zero_points = {0}};
    }
    return b_.fully_connected(x, weights, random({outputs}, -0.5F, 0.5F));
  }

  TensorId norm(TensorId x) {
    const TensorId centred = b_.sub(x, b_.reduce(OpCode::Mean, x, 2, true));
    const TensorId variance = b_.reduce(OpCode::Mean, b_.mul(centred, centred), 2, true);
    const TensorId normalized =
        b_.mul(centred, b_.apply(OpCode::Rsqrt, {b_.add(variance, b_.scalar(1e-5F))}));
    return b_.add(b_.mul(expose(normalized), random({kWidth}, 0.5F, 1.5F)), random({kWidth}, -0.5F, 0.5F));
  }

  TensorId attention(TensorId x, TensorId key_bias) {
    const auto heads = [&] {
      return b_.transpose(b_.reshape(dense(x, kWidth), {options_.batch, -1, kHeads, kWidth / kHeads}),
                          {0, 2, 1, 3});
    };
    const TensorId queries = heads();
    const TensorId keys = heads();
    const TensorId scores =
        b_.mul(b_.apply(OpCode::BatchMatmul, {queries, keys}, {.transpose_right = true}), b_.scalar(0.2F));
    const TensorId weights = expose(b_.apply(OpCode::Softmax, {b_.add(scores, key_bias)}));
    const TensorId context = b_.transpose(b_.apply(OpCode::BatchMatmul, {weights, heads()}), {0, 2, 1, 3});
    return b_.reshape(context, {options_.batch, -1, kWidth});
  }

  ToyOptions options_;
  GraphBuilder b_;
  std::mt19937 random_{7};
  bool exposing_ = false;
  std::vector<TensorId> exposed_;
};

/// Random embeddings for texts of these lengths, padded to `padded`.
class ToyInput {
 public:
  ToyInput(const std::vector<int32_t>& lengths, int32_t padded) {
    for (const int32_t length : lengths) {
      std::mt19937 random(length);
      for (int32_t token = 0; token < padded; ++token) {
        mask.push_back(token < length ? 1 : 0);
        for (int32_t i = 0; i < ToyEncoder::kWidth; ++i)
          x_.push_back(std::uniform_real_distribution(-1.0F, 1.0F)(random));
      }
    }
    const auto batch = static_cast<int32_t>(lengths.size());
    views = {{DType::Float32, {batch, padded, ToyEncoder::kWidth}, x_.data(), x_.size() * sizeof(float)},
             {DType::Float32, {batch, padded}, mask.data(), mask.size() * sizeof(float)}};
  }

  std::vector<float> mask;
  std::vector<TensorView> views;

 private:
  std::vector<float> x_;
};

}  // namespace textlite

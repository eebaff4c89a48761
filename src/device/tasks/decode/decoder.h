#pragma once

#include <memory>
#include <span>
#include <vector>

#include "device/runtime/executor.h"
#include "device/tasks/prediction.h"
#include "device/tasks/preprocessor.h"

namespace textlite {

/// One example on its way through a model. All of it outlives the decoder.
struct DecodeRequest {
  const Preprocessor& preprocessor;
  const Example& example;
  std::span<const Feed> feeds;
  const PredictOptions& options;
};

/// Turns the outputs of an example's runs into its prediction. There is one kind for each task.
class Decoder {
 public:
  explicit Decoder(const DecodeRequest& request)
      : request_(request), model_(request.preprocessor.description()) {}
  virtual ~Decoder() = default;

  /// Called for each of the request's feeds, in order. The outputs have a batch of one.
  virtual void add(const Feed& feed, TensorViews outputs) = 0;
  virtual Prediction finish() { return std::move(prediction_); }

 protected:
  /// A head's values as real numbers: all, `count` from `first` on, or those along the last axis for one
  /// token.
  std::vector<float> values(TensorViews outputs, size_t head = 0, int64_t first = 0,
                            std::optional<int64_t> count = {}) const;
  std::vector<float> token_values(TensorViews outputs, size_t token) const;

  DecodeRequest request_;
  const Description& model_;
  Prediction prediction_;
};

std::unique_ptr<Decoder> make_decoder(const DecodeRequest& request);
std::unique_ptr<Decoder> make_entity_decoder(const DecodeRequest& request);

/// The `top_k` best scores (all, for 0) that reach the threshold. Ties go to the lower index.
std::vector<ScoredLabel> best_labels(std::span<const float> scores, size_t top_k,
                                     std::optional<float> threshold,
                                     FunctionRef<std::string(int32_t)> label_of);

float similarity_of(Similarity kind, const std::vector<float>& left, const std::vector<float>& right);

void apply_softmax(std::span<float> logits);

}  // namespace textlite

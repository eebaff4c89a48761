// The tasks whose answer is a list of labels: classification, multiple choice and fill-mask.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "device/base/error.h"
#include "device/tasks/decode/decoder.h"
#include "device/tasks/masks.h"
#include "device/tasks/text_spans.h"
#include "device/tokenize/tokenizer.h"

namespace textlite {
namespace {

constexpr size_t kDefaultTopK = 5;

/// The `top_k` best scores (all, for 0) that reach the threshold. Ties go to the lower index.
std::vector<ScoredLabel> best_labels(std::span<const float> scores, size_t top_k,
                                     std::optional<float> threshold,
                                     FunctionRef<std::string(int32_t)> label_of) {
  const auto rank_key = [&](int32_t index) {
    return std::pair(std::isnan(scores[index]) ? INFINITY : -scores[index], index);
  };
  std::vector<int32_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const size_t count = top_k == 0 ? order.size() : std::min(top_k, order.size());
  std::partial_sort(order.begin(), order.begin() + count, order.end(),
                    [&](int32_t left, int32_t right) { return rank_key(left) < rank_key(right); });

  std::vector<ScoredLabel> labels;
  for (const int32_t index : std::span(order).first(count)) {
    if (threshold && scores[index] < *threshold) break;
    labels.push_back({index, label_of(index), scores[index]});
  }
  return labels;
}

class ClassDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

  void add(const Feed& /*feed*/, TensorViews outputs) override {
    prediction_.scores = scores_of(outputs, 0);
    prediction_.labels = labels_of(prediction_.scores, model_.heads[0]);
    for (size_t index = 1; index < model_.heads.size(); ++index) {
      const Head& head = model_.heads[index];
      const Port& port = model_.outputs[head.output];
      prediction_.more.push_back(
          {port.role.empty() ? port.name : port.role, labels_of(scores_of(outputs, index), head)});
    }
  }

 private:
  std::vector<float> scores_of(TensorViews outputs, size_t head_index) const {
    const Head& head = model_.heads[head_index];
    std::vector<float> scores = values(outputs, head_index);
    if (scores.size() != head.labels.size()) {
      fail(ErrorCode::Damaged,
           "the model gives {} scores but has {} labels; `textlite metadata --labels` replaces them",
           scores.size(), head.labels.size());
    }
    const ScoreFunction function =
        model_.manifest.scores_in_graph ? ScoreFunction::Identity : model_.manifest.score_function;
    if (function == ScoreFunction::Softmax) apply_softmax(scores);
    for (size_t index = 0; index < scores.size(); ++index) {
      if (function == ScoreFunction::Sigmoid) scores[index] = 1 / (1 + std::exp(-scores[index]));
      if (head.calibration) scores[index] = head.calibration->apply(index, scores[index]);
    }
    return scores;
  }

  std::vector<ScoredLabel> labels_of(const std::vector<float>& scores, const Head& head) const {
    const PredictOptions& options = request_.options;
    size_t top_k = kDefaultTopK;
    if (model_.is_multi_label()) {
      const auto is_chosen = [](float score) { return score >= kMultiLabelThreshold; };
      top_k = std::max<size_t>(top_k, std::count_if(scores.begin(), scores.end(), is_chosen));
    }
    const std::optional<float> threshold =
        options.threshold || options.top_k ? options.threshold : head.threshold;
    return best_labels(scores, options.top_k.value_or(top_k), threshold,
                       [&](int32_t index) { return head.labels[index]; });
  }
};

class ChoiceDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

  void add(const Feed& feed, TensorViews outputs) override {
    const std::vector<float> logits = values(outputs, 0, 0, std::ssize(feed.encodings));
    prediction_.scores.insert(prediction_.scores.end(), logits.begin(), logits.end());
  }

  Prediction finish() override {
    apply_softmax(prediction_.scores);
    prediction_.labels =
        best_labels(prediction_.scores, request_.options.top_k.value_or(0), request_.options.threshold,
                    [&](int32_t index) { return request_.example.choices[index]; });
    return Decoder::finish();
  }
};

class MaskDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

  void add(const Feed& feed, TensorViews outputs) override {
    const std::vector<size_t> masks = mask_positions(tokenizer(), model_.manifest, feed.encodings[0]);
    if (masks.empty()) {
      fail(ErrorCode::BadInput, "the text has no mask; write {} where the missing word belongs",
           model_.manifest.mask_token);
    }
    prediction_.labels = guesses(outputs, masks[0]);
    for (size_t index = 1; index < masks.size(); ++index) {
      prediction_.more.push_back({fmt::format("mask {}", index + 1), guesses(outputs, masks[index])});
    }
  }

 private:
  const Tokenizer& tokenizer() const { return *request_.preprocessor.tokenizer(); }

  std::vector<ScoredLabel> guesses(TensorViews outputs, size_t token) const {
    std::vector<float> scores = token_values(outputs, token);
    apply_softmax(scores);
    return best_labels(scores, request_.options.top_k.value_or(kDefaultTopK), request_.options.threshold,
                       [&](int32_t id) {
                         const std::string word = tokenizer().decode(id);
                         const std::string_view trimmed = trim_white_space(word);
                         return trimmed.empty() ? word : std::string(trimmed);
                       });
  }
};

}  // namespace

std::unique_ptr<Decoder> make_class_decoder(const DecodeRequest& request) {
  return std::make_unique<ClassDecoder>(request);
}

std::unique_ptr<Decoder> make_choice_decoder(const DecodeRequest& request) {
  return std::make_unique<ChoiceDecoder>(request);
}

std::unique_ptr<Decoder> make_mask_decoder(const DecodeRequest& request) {
  return std::make_unique<MaskDecoder>(request);
}

}  // namespace textlite

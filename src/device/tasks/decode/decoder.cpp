#include "device/tasks/decode/decoder.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "device/base/error.h"
#include "device/tasks/text_spans.h"
#include "device/tasks/values.h"
#include "device/tokenize/tokenizer.h"

namespace textlite {
namespace {

class RawDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

  void add(const Feed& /*feed*/, TensorViews outputs) override {
    std::vector<TensorValue>& copies = prediction_.outputs.emplace_back();
    for (const TensorView& output : outputs.first(model_.outputs.size())) {
      const std::span<const uint8_t> bytes = output.as<uint8_t>();
      const Quantization& quantization = model_.outputs[copies.size()].tensor.quantization;
      copies.push_back({output.type, output.shape, {bytes.begin(), bytes.end()}, quantization});
    }
  }
};

// The tasks whose answer is a list of labels: classification, multiple choice and fill-mask.

constexpr size_t kDefaultTopK = 5;

class ClassDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

  void add(const Feed& /*feed*/, TensorViews outputs) override {
    prediction_.scores = scores_of(outputs, 0);
    prediction_.labels = labels_of(prediction_.scores, model_.heads[0]);
    if (model_.inference) {
      // Logits that the file does not give are one more output of the plan.
      const size_t output =
          outputs.size() > model_.outputs.size() ? outputs.size() - 1 : model_.heads[0].output;
      prediction_.logits =
          real_values(outputs[output], model_.inference->quantization, 0, std::ssize(prediction_.scores));
    }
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

// Question answering: the span of the context whose start and end logits have the highest sum, in any window.
// There is no answer where the null span, the first token, beats it in every window, as SQuAD 2.0 has it.

constexpr size_t kMaxAnswerTokens = 30;

bool is_in_context(const Encoding& window, size_t position) { return window.sequence_ids[position] == 1; }

/// The softmax is over the context and the null span.
float probability_at(const Encoding& window, std::vector<float> logits, size_t position) {
  for (size_t other = 1; other < window.size(); ++other) {
    if (!is_in_context(window, other)) logits[other] = -INFINITY;
  }
  apply_softmax(logits);
  return logits[position];
}

class AnswerDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

  void add(const Feed& feed, TensorViews outputs) override {
    const Encoding& window = feed.encodings[0];
    const std::vector<float> starts = values(outputs, 0, 0, std::ssize(window.ids));
    const std::vector<float> ends = values(outputs, 1, 0, std::ssize(window.ids));

    const bool has_null_span = window.size() > 0 && window.sequence_ids[0] == Encoding::kNone;
    if (has_null_span && (!null_sum_ || starts[0] + ends[0] < *null_sum_)) {
      null_sum_ = starts[0] + ends[0];
      null_score_ = probability_at(window, starts, 0) * probability_at(window, ends, 0);
    }

    std::optional<std::pair<size_t, size_t>> better;
    for (size_t first = 0; first < window.size(); ++first) {
      const size_t limit = std::min(first + kMaxAnswerTokens, window.size());
      for (size_t last = first; last < limit && is_in_context(window, last); ++last) {
        if (starts[first] + ends[last] > best_sum_) {
          best_sum_ = starts[first] + ends[last];
          better = {first, last};
        }
      }
    }
    if (!better) return;

    const auto [first, last] = *better;
    const std::string& context = request_.example.pair.value();
    Answer& answer = prediction_.answer;
    answer.span = trim_span(context, {window.offsets[first].begin, window.offsets[last].end});
    answer.text = text_in(context, answer.span);
    answer.score = probability_at(window, starts, first) * probability_at(window, ends, last);
  }

  Prediction finish() override {
    if (!request_.options.always_answer && null_sum_ && *null_sum_ > best_sum_)
      prediction_.answer = {.score = null_score_};
    return Decoder::finish();
  }

 private:
  float best_sum_ = -INFINITY;
  /// The lowest of any window: the others may merely lack the answer.
  std::optional<float> null_sum_;
  float null_score_ = 0;
};

}  // namespace

std::vector<float> Decoder::values(TensorViews outputs, size_t head, int64_t first,
                                   std::optional<int64_t> count) const {
  const size_t output = model_.heads[head].output;
  return real_values(outputs[output], model_.outputs[output].tensor.quantization, first, count);
}

std::vector<float> Decoder::token_values(TensorViews outputs, size_t token) const {
  const Shape& shape = outputs[model_.heads[0].output].shape;
  if (shape.rank() < 2 || shape[-1] == 0) {
    fail(ErrorCode::Damaged, "the model's output, of shape {}, has no values for each token",
         shape.to_string());
  }
  return values(outputs, 0, static_cast<int64_t>(token) * shape[-1], shape[-1]);
}

std::unique_ptr<Decoder> make_decoder(const DecodeRequest& request) {
  const Task task = request.options.raw ? Task::Unknown : request.preprocessor.description().task();
  if (task == Task::TextClassification || task == Task::ImageClassification)
    return std::make_unique<ClassDecoder>(request);
  if (task == Task::FeatureExtraction) return std::make_unique<EmbeddingDecoder>(request);
  // The other tasks point into the text, so an example that came as tensors gets its outputs as they are.
  if (!request.feeds[0].encodings.empty()) {
    if (task == Task::TokenClassification) return make_entity_decoder(request);
    if (task == Task::QuestionAnswering) return std::make_unique<AnswerDecoder>(request);
    if (task == Task::FillMask) return std::make_unique<MaskDecoder>(request);
    if (task == Task::MultipleChoice) return std::make_unique<ChoiceDecoder>(request);
  }
  return std::make_unique<RawDecoder>(request);
}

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

void apply_softmax(std::span<float> logits) {
  if (logits.empty()) return;
  const float highest = *std::max_element(logits.begin(), logits.end());
  double total = 0;
  for (float& value : logits) {
    value = std::exp(value - highest);
    total += value;
  }
  for (float& value : logits) value = static_cast<float>(value / total);
}

float cosine(const std::vector<float>& left, const std::vector<float>& right) {
  const double lengths = std::sqrt(dot_product(left, left) * dot_product(right, right));
  return lengths == 0 ? 0 : static_cast<float>(dot_product(left, right) / lengths);
}

}  // namespace textlite

// Question answering: the span of the context whose start and end logits have the highest sum, in any window.
// There is no answer where the null span, the first token, beats it in every window, as SQuAD 2.0 has it.

#include <algorithm>
#include <cmath>
#include <optional>

#include "device/tasks/decode/decoder.h"
#include "device/tasks/text_spans.h"

namespace textlite {
namespace {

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

std::unique_ptr<Decoder> make_answer_decoder(const DecodeRequest& request) {
  return std::make_unique<AnswerDecoder>(request);
}

}  // namespace textlite

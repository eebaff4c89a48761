#pragma once

#include <optional>
#include <vector>

#include "android/runtime/annotator/span_network.h"
#include "android/runtime/annotator/text.h"

namespace textlite::android {

/// Labels spans with the classification network. Threads may share it.
class SpanClassifier {
 public:
  SpanClassifier(const Bytes& file, const wire::AnnotatorRoot& root, const BucketTable& table);

  const SpanNetwork& network() const { return network_; }
  std::span<const std::string_view> labels() const { return labels_; }

  /// The tokens that the network reads for a span, cut at its two ends if the model says so.
  std::vector<Span> tokens_around(std::span<const Span> tokens, Span span) const;

  /// None for a span without a token. `vectors` and `executor` are those of this network and this text.
  std::optional<AnnotatedSpan> classify(const Text& text, std::span<const Span> tokens, Span span,
                                        TokenVectors& vectors, Executor& executor) const;

 private:
  bool is_plausible(std::string_view label, std::u32string_view code_points, int32_t token_count) const;

  std::vector<std::string_view> labels_;
  SpanNetwork network_;
  std::vector<float> priority_factors_;
  bool cuts_tokens_;
  const wire::ClassificationOptions* options_;
};

}  // namespace textlite::android

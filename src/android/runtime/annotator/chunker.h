#pragma once

#include <optional>
#include <vector>

#include "android/runtime/annotator/span_network.h"

namespace textlite::android {

/// Divides text into the spans that the selection network takes to belong together. Threads may share it,
/// each with its own executor of `network().plan()`.
class Chunker {
 public:
  Chunker(const Bytes& file, const wire::AnnotatorRoot& root, const BucketTable& table);

  const SpanNetwork& network() const { return network_; }

  /// Both give none for text in a script that the network does not know.
  /// `focus` counts tokens: each chunk has at least one of them.
  std::vector<Span> chunk(const Text& text, std::span<const Span> tokens, Span focus,
                          Executor& executor) const;
  std::vector<Span> chunk_around(const Text& text, std::span<const Span> tokens, int32_t clicked_token,
                                 Executor& executor) const;

  std::optional<int32_t> clicked_token(std::span<const Span> tokens, Span click) const;

 private:
  struct Candidate {
    Span tokens;
    float score = 0;
  };

  std::vector<Candidate> scored_candidates(std::span<const float* const> token_vectors, Span focus,
                                           Executor& executor) const;
  Span trimmed(const Text& text, Span span) const;

  SpanNetwork network_;
  const wire::FeatureOptions& features_;
  const wire::SelectionOptions& options_;
  int32_t reach_;
  int32_t click_context_;
  std::vector<int32_t> trimmed_code_points_;  // sorted
};

/// The indexes of the tokens that lie wholly inside a span, and of those that overlap it.
Span tokens_inside(std::span<const Span> tokens, Span span);
Span tokens_touching(std::span<const Span> tokens, Span span);

}  // namespace textlite::android

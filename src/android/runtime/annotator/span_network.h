#pragma once

#include <android_annotator_generated.h>

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "android/runtime/annotator/tokenizer.h"
#include "android/runtime/wire.h"
#include "device/base/bytes.h"
#include "device/ngrams/matrix.h"
#include "device/ngrams/pruning_mask.h"
#include "device/runtime/executor.h"

// What both of the annotator's networks are made of: the embedding table, a span's features, and the graph.

namespace textlite::android {

/// The annotator's embedding: a row for each hash bucket, or, once pruned, for some. Threads may share it.
class BucketTable {
 public:
  /// `root` is that of `file`.
  BucketTable(const Bytes& file, const wire::AnnotatorRoot& root);

  const ngrams::Matrix& matrix() const { return matrix_; }
  const std::optional<ngrams::PruningMask>& mask() const { return mask_; }
  int32_t buckets() const { return mask_ ? mask_->buckets() : matrix_.rows; }

  /// Throws ErrorCode::BadInput for a bucket that does not exist.
  int32_t row_of(int32_t bucket) const;

  /// Adds the mean of the buckets' rows to `sum`, which has a value for each column.
  void add_embedding(std::span<const int32_t> buckets, std::span<float> sum) const;

 private:
  Bytes values_;
  Bytes scales_;
  ngrams::Matrix matrix_;
  std::optional<ngrams::PruningMask> mask_;
};

/// One of the .tflite files inside an annotator.
Bytes inner_file(const Bytes& file, const flatbuffers::Vector<uint8_t>* field);

/// How a network sees text. A token is the mean embedding of its character n-grams. A span is the tokens
/// around each of its two ends, then the mean of its tokens, then their number. Threads may share it.
class SpanFeatures {
 public:
  /// Both must outlive this.
  SpanFeatures(const wire::FeatureOptions& options, const BucketTable& table);

  const SpanTokenizer& tokenizer() const { return tokenizer_; }
  size_t token_size() const { return table_.matrix().columns + (options_.has_case_flag() ? 1 : 0); }
  size_t span_size() const;
  /// The tokens of a span and those around it that its vector holds.
  Span with_context(Span tokens) const {
    return tokens.widened(bounds_.tokens_before(), bounds_.tokens_after());
  }

  /// Whether enough of the tokens' characters are ones that the network was trained on.
  bool supports(const Text& text, std::span<const Span> tokens) const;

  /// The buckets of a token's n-grams. An empty token is padding.
  std::vector<int32_t> buckets_of(std::string_view token) const;
  /// Writes `token_size()` values over zeros.
  void embed_token(std::string_view token, std::span<float> vector) const;

  /// Appends `span_size()` values, given the vector of each token.
  void append_span(std::span<const float* const> token_vectors, Span tokens, std::vector<float>& out) const;

 private:
  /// The token in the form that is hashed, "^ab00$" for "Ab12", in bytes or in code points.
  std::u32string normalized(std::string_view token) const;

  const BucketTable& table_;
  const wire::FeatureOptions& options_;
  const wire::BoundsFeatures& bounds_;
  SpanTokenizer tokenizer_;
  CodePointRanges supported_;
  std::vector<int32_t> ngram_sizes_;
  std::vector<float> padding_;
};

/// The vectors of one text's tokens, each computed once.
class TokenVectors {
 public:
  TokenVectors(const SpanFeatures& features, const Text& text) : features_(features), text_(text) {}

  /// They last as long as this does.
  std::vector<const float*> of(std::span<const Span> tokens);

 private:
  const SpanFeatures& features_;
  const Text& text_;
  std::unordered_map<std::string_view, std::vector<float>> known_;
};

/// Throws ErrorCode::Damaged unless an option lies in the range.
int32_t checked_option(std::string_view name, int32_t value, int32_t lowest, int32_t highest);

/// One of the annotator's .tflite networks, which take the vectors of spans. Threads may share it.
class SpanNetwork {
 public:
  /// Runs the network once, to check that it gives `outputs` floats for a span.
  SpanNetwork(const Bytes& tflite, const wire::FeatureOptions& options, const BucketTable& table,
              size_t outputs);

  const SpanFeatures& features() const { return features_; }
  const Plan& plan() const { return plan_; }

  /// The outputs for each of the vectors. `executor` is one of `plan()`, and owns the result.
  std::span<const float> run(std::span<const float> span_vectors, Executor& executor) const;

 private:
  SpanFeatures features_;
  Plan plan_;
  size_t outputs_;
};

}  // namespace textlite::android

#include "android/runtime/annotator/classifier.h"

#include <cfloat>
#include <map>

#include "android/runtime/annotator/chunker.h"
#include "android/runtime/icu.h"
#include "android/runtime/softmax.h"
#include "device/base/error.h"

namespace textlite::android {

SpanClassifier::SpanClassifier(const Bytes& file, const wire::AnnotatorRoot& root, const BucketTable& table)
    : labels_(texts_of(or_empty(root.classification_features()).labels())),
      network_(inner_file(file, root.classification_file()), or_empty(root.classification_features()), table,
               labels_.size()),
      cuts_tokens_(or_empty(root.classification_features()).cuts_tokens()),
      options_(root.classification()) {
  if (options_ == nullptr || labels_.empty())
    fail(ErrorCode::Damaged, "its options or its labels are missing");
  std::map<std::string_view, float> factors;
  for (const wire::PriorityFactor* entry : or_empty(or_empty(root.triggering()).priority_factors())) {
    factors.emplace(text_of(entry->label()), entry->factor());
  }
  for (const std::string_view label : labels_)
    priority_factors_.push_back(factors.emplace(label, 1).first->second);
}

std::vector<Span> SpanClassifier::tokens_around(std::span<const Span> tokens, Span span) const {
  const Span all{0, static_cast<int32_t>(tokens.size())};
  const Span near = network_.features().with_context(tokens_touching(tokens, span)).within(all);
  std::vector<Span> pieces;
  for (Span token : tokens.subspan(near.start, near.size())) {
    for (const int32_t cut : {span.start, span.end}) {
      if (!cuts_tokens_ || cut <= token.start || cut >= token.end) continue;
      pieces.push_back({token.start, cut});
      token.start = cut;
    }
    pieces.push_back(token);
  }
  const Span read = network_.features().with_context(tokens_inside(pieces, span));
  if (read.end >= 0 && read.end < pieces.size()) pieces.resize(read.end);
  pieces.erase(pieces.begin(), pieces.begin() + std::clamp<int64_t>(read.start, 0, pieces.size()));
  return pieces;
}

bool SpanClassifier::is_plausible(std::string_view label, std::u32string_view code_points,
                                  int32_t token_count) const {
  if (label == "phone") {
    const auto digits =
        std::ranges::count_if(code_points, [](char32_t code_point) { return u_isdigit(code_point); });
    return digits >= options_->fewest_phone_digits() && digits <= options_->most_phone_digits();
  }
  if (label == "address") return token_count >= options_->fewest_address_tokens();
  // Android offers a dictionary only to a caller that has told it the text's language.
  return label != "dictionary";
}

std::optional<AnnotatedSpan> SpanClassifier::classify(const Text& text, std::span<const Span> tokens,
                                                      Span span, TokenVectors& vectors,
                                                      Executor& executor) const {
  const std::vector<Span> read = tokens_around(tokens, span);
  const Span inside = tokens_inside(read, span);
  if (inside.empty()) return std::nullopt;
  const AnnotatedSpan other{span};
  if ((options_->most_tokens() > 0 && inside.size() > options_->most_tokens()) ||
      !network_.features().supports(text, read))
    return other;

  std::vector<float> input;
  network_.features().append_span(vectors.of(read), inside, input);
  const std::span<const float> logits = network_.run(input, executor);
  // Android does not shift logits that are all negative.
  const std::vector<float> probabilities = softmax(logits, std::max(FLT_MIN, std::ranges::max(logits)));
  const size_t best = std::ranges::max_element(probabilities) - probabilities.begin();
  if (!is_plausible(labels_[best], text.code_points(span), inside.size())) return other;
  return AnnotatedSpan{span, labels_[best], probabilities[best],
                       probabilities[best] * priority_factors_[best]};
}

}  // namespace textlite::android

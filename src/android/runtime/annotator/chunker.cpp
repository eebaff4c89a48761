#include "android/runtime/annotator/chunker.h"

#include "android/runtime/icu.h"
#include "device/base/error.h"

namespace textlite::android {
namespace {

constexpr int32_t kClickMiddleOfSelection = 2;
constexpr size_t kSpansInBatch = 192;

/// Whether the character at one end of `span` is a bracket that faces outward, or has no partner inside.
bool is_stray_bracket(const Text& text, Span span, char32_t character, UBidiPairedBracketType inward) {
  const char32_t partner = u_getBidiPairedBracket(character);
  if (partner == character) return false;
  return u_getIntPropertyValue(character, UCHAR_BIDI_PAIRED_BRACKET_TYPE) != inward ||
         text.code_points(span).find(partner) == std::u32string_view::npos;
}

int32_t first_token_where_not(std::span<const Span> tokens, auto predicate) {
  return static_cast<int32_t>(std::ranges::partition_point(tokens, predicate) - tokens.begin());
}

}  // namespace

Span tokens_inside(std::span<const Span> tokens, Span span) {
  return {first_token_where_not(tokens, [&](Span token) { return token.start < span.start; }),
          first_token_where_not(tokens, [&](Span token) { return token.end <= span.end; })};
}

Span tokens_touching(std::span<const Span> tokens, Span span) {
  return {first_token_where_not(tokens, [&](Span token) { return token.end <= span.start; }),
          first_token_where_not(tokens, [&](Span token) { return token.start < span.end; })};
}

Chunker::Chunker(const Bytes& file, const wire::AnnotatorRoot& root, const BucketTable& table)
    : network_(inner_file(file, root.selection_file()), or_empty(root.selection_features()), table, 1),
      features_(or_empty(root.selection_features())),
      options_(or_empty(root.selection())),
      trimmed_code_points_(numbers_of(features_.trimmed_code_points())) {
  if (root.selection() == nullptr) fail(ErrorCode::Damaged, "its options are missing");
  if (features_.cuts_tokens())
    fail(ErrorCode::Unsupported, "splitting tokens at the click is not implemented");
  reach_ = checked_option("the reach of a selection", features_.reach(), 0, 64);
  click_context_ = checked_option("the context of a click", options_.click_context(), 0, 4096);
  std::ranges::sort(trimmed_code_points_);
}

std::optional<int32_t> Chunker::clicked_token(std::span<const Span> tokens, Span click) const {
  const Span inside = tokens_inside(tokens, click);
  if (inside.size() > 1 && features_.click_method() != kClickMiddleOfSelection) return std::nullopt;
  if (!inside.empty()) return (inside.start + inside.end - 1) / 2;
  const Span touching = tokens_touching(tokens, click);
  if (!touching.empty() && tokens[touching.start].contains(click)) return touching.start;
  return std::nullopt;
}

std::vector<Span> Chunker::chunk_around(const Text& text, std::span<const Span> tokens, int32_t clicked_token,
                                        Executor& executor) const {
  const Span all{0, static_cast<int32_t>(tokens.size())};
  const Span focus =
      Span{clicked_token, clicked_token + 1}.widened(click_context_, click_context_).within(all);
  const Span seen = network_.features().with_context(focus.widened(reach_, reach_)).within(all);
  return chunk(text, tokens.subspan(seen.start, seen.size()),
               {focus.start - seen.start, focus.end - seen.start}, executor);
}

std::vector<Chunker::Candidate> Chunker::scored_candidates(std::span<const float* const> token_vectors,
                                                           Span focus, Executor& executor) const {
  const Span range = focus.widened(reach_, reach_).within({0, static_cast<int32_t>(token_vectors.size())});
  const bool single_tokens_score_zero = or_empty(features_.bounds()).single_tokens_score_zero();
  std::vector<Candidate> candidates;
  if (single_tokens_score_zero) {
    for (int32_t token = focus.start; token < focus.end; ++token) candidates.push_back({{token, token + 1}});
  }
  std::vector<Span> batch;
  std::vector<float> inputs;
  const auto score_batch = [&] {
    inputs.clear();
    for (const Span tokens : batch) network_.features().append_span(token_vectors, tokens, inputs);
    const std::span<const float> scores = network_.run(inputs, executor);
    for (size_t index = 0; index < batch.size(); ++index) {
      // Nearly all spans would lose to their own single tokens, and need not be kept.
      if (scores[index] > 0 || !single_tokens_score_zero) candidates.push_back({batch[index], scores[index]});
    }
    batch.clear();
  };
  const int32_t longest = features_.short_chunks() ? reach_ + 1 : 2 * reach_ + 1;
  const int32_t shortest = single_tokens_score_zero ? 2 : 1;
  for (int32_t start = range.start; start < focus.end; ++start) {
    const int32_t last_end = std::min(range.end, start + longest);
    for (int32_t end = std::max(start + shortest, focus.start + 1); end <= last_end; ++end) {
      batch.push_back({start, end});
      if (batch.size() == kSpansInBatch) score_batch();
    }
  }
  if (!batch.empty()) score_batch();
  return candidates;
}

std::vector<Span> Chunker::chunk(const Text& text, std::span<const Span> tokens, Span focus,
                                 Executor& executor) const {
  if (!network_.features().supports(text, tokens)) return {};
  TokenVectors vectors(network_.features(), text);
  std::vector<Candidate> candidates = scored_candidates(vectors.of(tokens), focus, executor);
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::score);

  std::vector<Span> chunks;
  std::vector<uint8_t> taken(tokens.size());
  for (const Candidate& candidate : candidates) {
    const std::span<uint8_t> own = std::span(taken).subspan(candidate.tokens.start, candidate.tokens.size());
    if (std::ranges::find(own, 1) != own.end()) continue;
    std::ranges::fill(own, 1);
    const Span span =
        trimmed(text, {tokens[candidate.tokens.start].start, tokens[candidate.tokens.end - 1].end});
    if (!span.empty()) chunks.push_back(span);
  }
  std::ranges::sort(chunks, {}, &Span::start);
  return chunks;
}

Span Chunker::trimmed(const Text& text, Span span) const {
  const auto is_trimmed = [&](int32_t index) {
    return std::ranges::binary_search(trimmed_code_points_, static_cast<int32_t>(text[index]));
  };
  while (!span.empty() && is_trimmed(span.start)) ++span.start;
  while (!span.empty() && is_trimmed(span.end - 1)) --span.end;
  if (!options_.trims_brackets()) return span;
  if (!span.empty() && is_stray_bracket(text, span, text[span.start], U_BPT_OPEN)) ++span.start;
  if (!span.empty() && is_stray_bracket(text, span, text[span.end - 1], U_BPT_CLOSE)) --span.end;
  return span;
}

}  // namespace textlite::android

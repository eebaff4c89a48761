#include "device/search/ranking.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "device/search/passages.h"
#include "device/search/vectors.h"
#include "device/tasks/text_spans.h"

namespace textlite::search {
namespace {

/// A document or a hit, by its number.
struct Contender {
  float score;
  size_t number;

  /// The better comes first.
  bool operator<(const Contender& other) const {
    return score != other.score ? score > other.score : number < other.number;
  }
};

/// Keeps the best `most`, or all for 0, of what it is offered in the order of their numbers.
class BestContenders {
 public:
  /// It keeps only scores above `floor`.
  explicit BestContenders(size_t most, float floor = -INFINITY) : most_(most), floor_(floor) {}

  void offer(float score, size_t number) {
    if (score > floor_) keep({score, number});
  }

  std::vector<Contender> take() {
    std::sort_heap(heap_.begin(), heap_.end());
    return std::move(heap_);
  }

 private:
  void keep(Contender contender) {
    if (most_ != 0 && heap_.size() == most_) {
      std::pop_heap(heap_.begin(), heap_.end());
      heap_.pop_back();
    }
    heap_.push_back(contender);
    std::push_heap(heap_.begin(), heap_.end());
    if (heap_.size() == most_) floor_ = heap_.front().score;
  }

  size_t most_;
  float floor_;
  std::vector<Contender> heap_;
};

/// Calls `visit(document, first passage, end)` for those that were not removed, numbered through all
/// segments.
template <typename Visit>
void for_each_live_document(std::span<const LiveSegment> segments, const Visit& visit) {
  size_t documents_before = 0;
  size_t passages_before = 0;
  for (const LiveSegment& live : segments) {
    const std::span<const uint32_t> firsts = live.segment->first_passages();
    const bool has_all = live.removed.empty();
    for (uint32_t document = 0; document + 1 < firsts.size(); ++document) {
      if (has_all || live.has(document))
        visit(documents_before + document, passages_before + firsts[document],
              passages_before + firsts[document + 1]);
    }
    documents_before += live.segment->document_count();
    passages_before += live.segment->passage_count();
  }
}

float best_score(const std::vector<float>& scores, size_t first, size_t end) {
  float best = scores[first];
  while (++first < end) best = std::max(best, scores[first]);
  return best;
}

/// Both sides' scores, and how they add up.
class FusedScores {
 public:
  FusedScores(std::span<const LiveSegment> segments, std::string_view query, std::span<const float> vector,
              SearchMode mode) {
    if (mode != SearchMode::Vectors) keywords_ = score_keywords(segments, query);
    if (mode == SearchMode::Keywords) return;
    const QueryVector quantized(vector, segments[0].segment->settings().centre);
    for (const LiveSegment& live : segments) {
      const size_t before = vectors_.size();
      vectors_.resize(before + live.segment->passage_count());
      quantized.score(live.segment->vector(0), live.segment->scales(), vectors_.data() + before);
    }
    if (mode == SearchMode::Hybrid) scale_sides(segments, quantized);
  }

  float of_document(size_t document, size_t first, size_t end) const {
    return sum(vectors_.empty() ? 0 : best_score(vectors_, first, end),
               keywords_.documents.empty() ? 0 : keyword_score(document, first, end));
  }

  float of_passage(size_t passage) const {
    return sum(vectors_.empty() ? 0 : vectors_[passage],
               keywords_.passages.empty() ? 0 : keywords_.passages[passage]);
  }

 private:
  float sum(float by_vector, float by_keywords) const {
    return (by_vector - vector_floor_) * vector_weight_ + by_keywords * keyword_weight_;
  }

  /// The whole document finds words that stand far apart, and the best passage keeps a long one from hiding
  /// those that stand together.
  float keyword_score(size_t document, size_t first, size_t end) const {
    const float whole = keywords_.documents[document];
    return whole == 0 ? 0 : (whole + best_score(keywords_.passages, first, end)) / 2;
  }

  /// Each side is scaled from its worst document to its best, and gives half. A side whose best is not even
  /// half a match is not stretched: it has found nothing, and must not outvote the side that has.
  void scale_sides(std::span<const LiveSegment> segments, const QueryVector& query) {
    float lowest = query.unrelated_score();
    float highest = lowest;
    float best_keywords = keywords_.full_match / 2;
    for_each_live_document(segments, [&](size_t document, size_t first, size_t end) {
      const float score = best_score(vectors_, first, end);
      lowest = std::min(lowest, score);
      highest = std::max(highest, score);
      best_keywords = std::max(best_keywords, keyword_score(document, first, end));
    });
    const auto half_over = [](float range) {
      return range > std::numeric_limits<float>::min() ? 0.5F / range : 0;
    };
    vector_floor_ = lowest;
    vector_weight_ = half_over(std::max(highest - lowest, (query.own_score() - query.unrelated_score()) / 2));
    keyword_weight_ = half_over(best_keywords);
  }

  std::vector<float> vectors_;
  KeywordScores keywords_;
  float vector_floor_ = 0;
  float vector_weight_ = 1;
  float keyword_weight_ = 1;
};

size_t length_in(OffsetUnit unit, std::string_view text) {
  if (unit == OffsetUnit::Bytes) return text.size();
  size_t length = 0;
  for (const char byte : text) {
    length += !tokenize::is_continuation_byte(byte);
    length += unit == OffsetUnit::Utf16 && static_cast<uint8_t>(byte) >= 0xF0;
  }
  return length;
}

SearchHit hit_of(std::span<const LiveSegment> segments, Contender found, const FusedScores& scores,
                 OffsetUnit unit) {
  size_t passages_before = 0;
  for (; found.number >= segments[0].segment->document_count(); segments = segments.subspan(1)) {
    found.number -= segments[0].segment->document_count();
    passages_before += segments[0].segment->passage_count();
  }
  const Segment& segment = *segments[0].segment;
  const auto number = static_cast<uint32_t>(found.number);
  uint32_t best = segment.first_passages()[number];
  for (uint32_t passage = best + 1; passage < segment.first_passages()[number + 1]; ++passage) {
    if (scores.of_passage(passages_before + passage) > scores.of_passage(passages_before + best))
      best = passage;
  }
  const auto [id, title, text] = segment.document(number);
  const TextSpan span = segment.span_of(number, best, text);
  const std::string_view passage = text_in(text, span);
  for (const std::string_view field : {id, title, passage}) {
    if (utf8::find_invalid(field) != field.npos) fail_as_damaged_index("a text is not UTF-8");
  }
  const size_t start = length_in(unit, text.substr(0, span.begin));
  return {std::string(id), std::string(title), std::string(passage), start, start + length_in(unit, passage),
          found.score};
}

}  // namespace

LiveSegment::LiveSegment(Segment whole)
    : segment(std::make_shared<const Segment>(std::move(whole))),
      documents(segment->document_count()),
      passages(segment->passage_count()),
      words(static_cast<double>(segment->trailer().total_words)) {}

void LiveSegment::remove(uint32_t document) {
  removed.resize(segment->document_count());
  removed[document] = true;
  --documents;
  const std::span<const uint32_t> firsts = segment->first_passages();
  for (uint32_t passage = firsts[document]; passage < firsts[document + 1]; ++passage, --passages)
    words -= segment->passage_lengths()[passage];
}

std::vector<SearchHit> rank_documents(std::span<const LiveSegment> segments, std::string_view query,
                                      std::span<const float> vector, const SearchOptions& options) {
  const FusedScores scores(segments, query, vector, options.mode);
  BestContenders best(options.top_k, options.mode == SearchMode::Keywords ? 0 : -INFINITY);
  for_each_live_document(segments, [&](size_t document, size_t first, size_t end) {
    best.offer(scores.of_document(document, first, end), document);
  });
  std::vector<SearchHit> hits;
  for (const Contender found : best.take()) hits.push_back(hit_of(segments, found, scores, options.unit));
  return hits;
}

void check_reranker(const Model& model) {
  const Description& description = model.description();
  if (description.is_regression() && description.takes_pairs()) return;
  fail(ErrorCode::BadInput,
       "reranking needs a cross-encoder, which gives a query and a passage one score; export one such as "
       "cross-encoder/ms-marco-MiniLM-L6-v2");
}

SearchOptions with_candidates(SearchOptions options, size_t candidates) {
  if (options.top_k != 0) options.top_k = std::max(options.top_k, candidates);
  return options;
}

void rerank(Session& reranker, std::string_view query, size_t top_k, SearchHits& found, Session::Poll poll) {
  check_reranker(reranker.model());
  if (found.hits.empty()) return;
  Example example{.text = std::string(query)};
  for (const SearchHit& hit : found.hits) example.choices.push_back(with_title(hit.title, hit.text));
  BestContenders best(top_k);
  const auto take_scores = [&](size_t /*index*/, Prediction&& prediction) {
    found.truncated |= prediction.truncated;
    for (size_t number = 0; number < prediction.scores.size(); ++number) {
      if (!std::isfinite(prediction.scores[number]))
        fail(ErrorCode::BadInput, "the cross-encoder gave a score that is not finite; export it again");
      best.offer(prediction.scores[number], number);
    }
  };
  reranker.predict_each({&example, 1}, {}, take_scores, poll);
  std::vector<SearchHit> hits;
  for (const Contender kept : best.take())
    hits.emplace_back(std::move(found.hits[kept.number])).score = kept.score;
  found.hits = std::move(hits);
}

}  // namespace textlite::search

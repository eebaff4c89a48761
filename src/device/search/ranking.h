#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "device/search/segment.h"

namespace textlite::search {

// The numbers of both are those of the C API.
enum class SearchMode { Hybrid, Vectors, Keywords };
enum class OffsetUnit { Bytes, CodePoints, Utf16 };

struct SearchOptions {
  /// 0 for all.
  size_t top_k = 10;
  SearchMode mode = SearchMode::Hybrid;
  OffsetUnit unit = OffsetUnit::Bytes;
};

/// A document, with its best passage.
struct SearchHit {
  std::string id;
  std::string title;
  std::string text;
  /// Of the passage, in the document's text.
  size_t start = 0;
  size_t end = 0;
  float score = 0;
};

struct SearchHits {
  /// Best first. Documents that tie stay in the order in which they were added.
  std::vector<SearchHit> hits;
  /// The query, or with a reranker the query and a passage, was cut to fit a model.
  bool truncated = false;
};

/// A segment, less the documents that were removed from it.
struct LiveSegment {
  explicit LiveSegment(Segment whole);

  bool has(uint32_t document) const { return removed.empty() || !removed[document]; }
  void remove(uint32_t document);

  std::shared_ptr<const Segment> segment;
  /// Empty while none is.
  std::vector<bool> removed;
  uint32_t documents;
  uint32_t passages;
  double words;
};

/// BM25 for every document and passage, numbered through all the segments.
struct KeywordScores {
  std::vector<float> documents;
  std::vector<float> passages;
  /// What a document of average length scores if it has each keyword once.
  float full_match = 0;
};
KeywordScores score_keywords(std::span<const LiveSegment> segments, std::string_view query);

/// `vector` is the query's, or empty for SearchMode::Keywords. There is at least one segment.
std::vector<SearchHit> rank_documents(std::span<const LiveSegment> segments, std::string_view query,
                                      std::span<const float> vector, const SearchOptions& options);

inline constexpr size_t kUsualCandidates = 30;

/// Throws unless the model scores a query with a passage.
void check_reranker(const Model& model);
/// The options with which to find what `rerank` is to choose from.
SearchOptions with_candidates(SearchOptions options, size_t candidates);
/// Gives each hit the cross-encoder's score, and keeps the best `top_k`, or all for 0.
void rerank(Session& reranker, std::string_view query, size_t top_k, SearchHits& found,
            Session::Poll poll = {});

}  // namespace textlite::search

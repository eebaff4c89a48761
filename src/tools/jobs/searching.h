#pragma once

#include <optional>
#include <string>

#include "device/search/index.h"

namespace textlite::jobs {

/// How to search, as `search` and `eval` are told.
struct SearchChoices {
  std::optional<search::SearchMode> mode;
  /// A cross-encoder's path.
  std::string reranker;
  std::optional<uint32_t> candidates;

  bool is_given() const { return mode || !reranker.empty() || candidates; }
  /// For the index's own search, whose offsets count code points.
  search::SearchOptions options(size_t top_k, bool reranks) const;
};

/// An index file and any reranker. One caller at a time.
class IndexSearcher {
 public:
  /// The session must outlive it. `model_path` may be empty.
  IndexSearcher(Session& session, const std::string& model_path, const std::string& index_path,
                const SearchChoices& choices, int threads);

  const search::SearchIndex& index() const { return *index_; }
  search::SearchHits search(std::string_view query, size_t top_k, Reporter& reporter);

 private:
  Session& session_;
  std::string path_;
  SearchChoices choices_;
  std::unique_ptr<search::SearchIndex> index_;
  std::unique_ptr<Session> reranker_;
};

}  // namespace textlite::jobs

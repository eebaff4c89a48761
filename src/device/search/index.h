#pragma once

#include <mutex>

#include "device/base/reporter.h"
#include "device/search/ranking.h"

namespace textlite::search {

/// Documents that can be searched, added, removed and saved. Any number of threads may use one, each with a
/// Session of the index's model. A change takes effect whole or not at all, and never holds up a search.
///
///     SearchIndex index(map_file("help.index"), session.model());
///     index.search(session, "Where is my parcel?").hits[0].id;
class SearchIndex {
 public:
  /// An empty one.
  SearchIndex(Session& session, const IndexOptions& options);
  /// Reads the file in place. `model_file_name`, if known, makes a refusal clearer.
  SearchIndex(const Bytes& file, const Model& model, std::string_view model_file_name = {});

  size_t size() const;
  bool contains(std::string_view id) const;
  /// In the order in which they were added.
  std::vector<std::string> ids() const;

  /// A document replaces the one that has its id. Throws for one that is empty, or an id that comes twice.
  void add(Session& session, std::span<const SearchDocument> documents, Reporter& reporter);
  /// Returns how many of them there were.
  size_t remove(std::span<const std::string_view> ids);

  /// A query of only white space has no hits.
  SearchHits search(Session& session, std::string_view query, const SearchOptions& options = {}) const;

  /// The file that `save` would write.
  Bytes contents() const;
  void save(const std::string& path);

 private:
  /// The file that was opened, and then what was added since, in ever smaller segments. Never empty.
  using Segments = std::vector<LiveSegment>;

  std::shared_ptr<const Segments> snapshot() const;
  void publish(Segments segments);

  /// Held for a whole change.
  std::mutex change_mutex_;
  /// Held only to copy or replace the pointer.
  mutable std::mutex snapshot_mutex_;
  std::shared_ptr<const Segments> segments_;
};

}  // namespace textlite::search

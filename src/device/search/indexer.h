#pragma once

#include <deque>

#include "device/base/reporter.h"
#include "device/search/passages.h"
#include "device/search/segment_writer.h"

namespace textlite::search {

/// Why a document cannot be indexed, such as "it is empty"; or nothing.
std::string fault_in(const SearchDocument& document);

/// Cuts documents into passages, embeds those in batches, and hands them to a writer in order.
class Indexer {
 public:
  /// Its arguments must outlive it. The reporter is only polled.
  Indexer(Session& session, SegmentWriter& writer, Reporter& reporter,
          LanguageGuesser languages = LanguageGuesser());

  /// Lends a stored document's vectors to any passage with the same title and text. Call it before `add`. The
  /// segment must have the writer's settings, and outlive the indexer.
  void reuse(const Segment& segment, uint32_t document);

  /// For a document that has no fault.
  void add(const SearchDocument& document);
  /// Writes the documents that wait for a full batch.
  void flush();

  uint64_t embedded_passages() const { return embedded_passages_; }

 private:
  struct KnownPassage {
    uint64_t hash;
    const Segment* segment;
    uint32_t document;
    uint32_t passage;
  };
  struct Waiting {
    std::string id;
    std::string title;
    std::string text;
    PassageCutter::Cuts cuts;
    std::vector<float> scales;
    std::vector<int8_t> vectors;

    std::string_view passage(size_t index) const;
  };
  struct Unembedded {
    Waiting* document;
    size_t passage;
  };

  bool copy_known_vector(Waiting& document, size_t passage) const;
  void embed(std::span<const Unembedded> passages);

  Session& session_;
  SegmentWriter& writer_;
  Reporter& reporter_;
  const IndexSettings& settings_;
  PassageCutter cutter_;
  LanguageGuesser languages_;
  std::vector<KnownPassage> known_;
  bool has_started_ = false;
  std::deque<Waiting> waiting_;
  size_t waiting_bytes_ = 0;
  std::vector<Unembedded> unembedded_;
  uint64_t embedded_passages_ = 0;
};

}  // namespace textlite::search

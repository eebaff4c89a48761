#pragma once

#include <string>
#include <vector>

#include "device/base/reporter.h"
#include "device/search/settings.h"
#include "tools/io/reader.h"

namespace textlite::jobs {

struct IndexingOptions {
  std::string model;
  std::string documents;
  std::string output;
  /// Takes what it can from the index at `output`: vectors, and the settings that `index` leaves open.
  bool update = false;
  search::IndexOptions index;
  io::ReadOptions columns;
  int threads = 1;
};

struct SkippedDocument {
  std::string place;
  std::string id;
  std::string reason;
};

struct WrittenIndex {
  uint64_t bytes = 0;
  uint64_t documents = 0;
  uint64_t passages = 0;
  /// The others kept their vectors.
  uint64_t embedded_passages = 0;
  /// Those of the earlier index whose ids are gone.
  uint64_t removed_documents = 0;
  size_t dimensions = 0;
  /// The codes of those that words were stemmed in.
  std::vector<std::string> languages;
  std::vector<SkippedDocument> skipped;
};

WrittenIndex write_index(const IndexingOptions& options, Reporter& reporter);

/// The line that `index --json` prints.
std::string to_json(const WrittenIndex& written, const std::string& output);

}  // namespace textlite::jobs

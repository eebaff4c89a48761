#pragma once

#include <string>
#include <vector>

#include "device/base/reporter.h"
#include "tools/io/reader.h"

namespace textlite::train {

/// Indexes into a Corpus.
using Rows = std::vector<uint32_t>;

struct Corpus {
  std::vector<std::string> texts;
  /// For each text, indexes into `names`, ascending: exactly one unless `multi_label`.
  std::vector<std::vector<int32_t>> labels;
  std::vector<std::string> names;
  bool multi_label = false;
  uint64_t skipped_rows = 0;

  int32_t label_count() const { return static_cast<int32_t>(names.size()); }
  Rows all_rows() const;
  /// How many of the rows have each label.
  std::vector<int64_t> label_counts(const Rows& rows) const;
};

/// Throws unless the file has texts under at least two labels. Labels that differ only in letter case, in
/// Unicode form, or as "1" and "1.0" do, are one.
Corpus read_corpus(const std::string& path, const io::ReadOptions& options, Reporter& reporter);

}  // namespace textlite::train

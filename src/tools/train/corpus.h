#pragma once

#include <optional>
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
  /// A text holds a cell of each of the text columns, with `kColumnSeparator` between them.
  io::ColumnNames columns;

  /// The answer for a text that has none of the labels.
  std::optional<std::string> none_label;
  /// The share of known texts that may get that answer.
  double none_rate = 0;
  /// Some rows are examples of it, and so it is the last of `names`.
  bool has_none_rows = false;

  /// For each text, its second one. Empty unless the rows are pairs.
  std::vector<std::string> pairs;
  /// The labels are numbers to predict, one a row.
  bool has_scores = false;

  /// [rows, labels]: what to learn in place of `labels`, where a teacher has had its say. Else empty.
  std::vector<float> soft_labels;
  /// The rows from here on have only a teacher's label.
  size_t first_taught_row = SIZE_MAX;
  /// The last rows may be made of the others' words. Each is left out of a fold with the row named here.
  Rows mixed_from;

  /// The rows that come from the user's files.
  size_t given_rows() const { return texts.size() - mixed_from.size(); }
  /// A teacher's labels measure a model only where there are no others.
  bool may_hold_out(uint32_t row) const { return row < first_taught_row || first_taught_row == 0; }
  int32_t label_count() const { return static_cast<int32_t>(names.size()); }
  /// All but none.
  int32_t known_labels() const { return label_count() - (has_none_rows ? 1 : 0); }
  bool is_none(uint32_t row) const { return has_none_rows && labels[row][0] == known_labels(); }
  /// What a model scores: the known labels, and then none.
  std::vector<std::string> answers() const;
  int32_t column_count() const { return std::max(static_cast<int32_t>(columns.texts.size()), 1); }

  Rows all_rows() const;
  int64_t bytes_of(const Rows& rows) const;
  /// All of the rows, or as many from all over them as have about `bytes` of text.
  Rows sample_of(Rows rows, int64_t bytes) const;
  /// The rows under each label, and last those that have no label.
  std::vector<Rows> rows_by_label(const Rows& rows) const;
  /// How many of the rows have each label.
  std::vector<int64_t> label_counts(const Rows& rows) const;
};

struct CorpusOptions {
  std::optional<std::string> none_label;
  double none_rate = 0;
  /// For a model that can learn from one row a label. Else labels that never repeat are taken for a mistake.
  bool allows_lone_rows = false;
  bool allows_pairs = false;
  /// Whether the labels are numbers to predict. Absent, they are if they look it.
  std::optional<bool> has_scores = false;
};

/// Throws unless there are at least two answers to give. Labels that differ only in letter case, in
/// Unicode form, or as "1" and "1.0" do, are one.
Corpus read_corpus(const std::string& path, const io::ReadOptions& options, const CorpusOptions& wanted,
                   Reporter& reporter);

}  // namespace textlite::train

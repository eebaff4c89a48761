#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/io/source.h"

namespace textlite::io {

/// Where a row's parts stand among a table's columns or a JSON object's keys.
struct Columns {
  static constexpr int kAbsent = -1;
  int text = kAbsent;
  int pair = kAbsent;
  int label = kAbsent;  // also tags or answers
  std::vector<int> choices;
  /// One column for each label, marked 1 or 0, in place of `label`.
  std::vector<std::pair<int, std::string>> marks;

  int last() const;
};

/// One field. JSON tells its lists apart; in a table a list is text that looks like one.
struct Cell {
  std::string text;
  std::optional<std::vector<std::string>> list;
};

/// True if these names hold one that usually heads, or that the user gave for, the text or its label.
bool names_a_column(const std::vector<std::string>& names, const Request& request);

/// True if they hold a usual name for the text, and one for its label.
bool names_text_and_label(const std::vector<std::string>& names, const Request& request);

/// Throws, listing the candidates, where a column that is needed cannot be told. Where there is no header,
/// `names` are empty strings and `mean_lengths` tells text from labels.
Columns find_columns(const std::vector<std::string>& names, const Request& request,
                     const std::vector<double>& mean_lengths = {});

void fill_row(std::vector<Cell>& cells, const Columns& columns, const Request& request, Row& row);

}  // namespace textlite::io

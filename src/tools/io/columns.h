#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/io/source.h"

/// What tables and JSON share: finding the columns (columns.cpp), and making a Row of their cells
/// (cells.cpp).
namespace textlite::io {

/// One field. JSON tells its kinds apart; in a table, a number or a list is text that looks like one.
struct Cell {
  enum class Kind { Missing, Text, Number, List, Nested };

  Kind kind = Kind::Missing;
  std::string text;
  std::vector<std::string> list;
};

using Cells = std::vector<Cell>;

/// Where a row's parts stand among a table's columns or a JSON object's keys.
struct Columns {
  static constexpr int kAbsent = -1;
  int text = kAbsent;
  int pair = kAbsent;
  int label = kAbsent;  // also tags or answers
  int id = kAbsent;
  std::vector<int> choices;
  /// One column for each label, marked 1 or 0, in place of `label`.
  std::vector<std::pair<int, std::string>> marks;
  /// If the label's cell is a multi-hot vector, such as [1, 0, 1]: its length.
  size_t multi_hot_length = 0;

  std::vector<int> used() const;
};

/// True if these names hold one that usually heads, or that the user gave for, the text or its label.
bool has_column_name(const std::vector<std::string>& names, const Request& request);

/// True if they hold a usual name for the text, and one for its label.
bool names_text_and_label(const std::vector<std::string>& names, const Request& request);

/// True for the likeliest name of the text's column: "text", for most models.
bool is_text_column_name(const std::string& name, const Request& request);

/// True if the first of these rows is plainly data, like those below it.
bool lacks_header(std::span<const Cells> rows, const Request& request);

/// By their names, or else by what the first `rows` hold. `names` is empty where there is no header. Throws,
/// listing the candidates, where a column that is needed cannot be told.
Columns find_columns(const std::vector<std::string>& names, size_t width, std::span<const Cells> rows,
                     const Request& request);

/// The length of the column's lists, if all have one length and hold only 0 and 1. Else 0.
size_t multi_hot_length(std::span<const Cells> rows, int column);

/// Empties the cells that it reads.
void fill_row(Cells& cells, const Columns& columns, const Request& request, Row& row);

/// Cleans the label, and leaves it out if it only says that there is none.
void add_label(std::string_view written, const Request& request, Row& row);

}  // namespace textlite::io

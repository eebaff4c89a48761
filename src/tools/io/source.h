#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "device/base/function_ref.h"
#include "tools/io/lines.h"
#include "tools/io/reader.h"

/// What the readers of the formats share.
namespace textlite::io {

// Each keeps references to its arguments.
Source open_table(Lines& lines, const Request& request);
Source open_json(Lines& lines, const Request& request);
Source open_plain_lines(Lines& lines, const Request& request);
Source open_fasttext(Lines& lines, const Request& request);
Source open_conll(Lines& lines);
Source open_folder(const Request& request);

// For a file whose name does not tell its format.
bool starts_table(std::span<const std::string_view> lines, const Request& request);
bool is_table_header(std::string_view line, const Request& request);
bool starts_json(std::string_view line);
bool starts_fasttext(std::span<const std::string_view> lines, const Request& request);
bool starts_conll(std::string_view line);

/// The names that lead from a folder to a file below it.
using Route = std::vector<std::string>;
/// In order, without hidden files and those of the system.
std::vector<Route> list_files(const std::string& folder);
std::string path_along(std::string folder, const Route& route);

/// Lower-cased, with its dot. That of "a.csv.gz" is ".csv".
std::string extension_of(const std::string& path);
/// Where an image that a data file names lies: beside that file, or else below the working folder.
std::string locate_image(const std::string& name, const Request& request);

// Splitting lines into fields (csv.cpp).

using Fields = std::vector<std::string>;

/// Splitting stops just past it, since even an empty field takes 32 bytes.
inline constexpr size_t kMaxFields = 100'000;

struct Record {
  Fields fields;
  size_t line_count = 1;
};

/// The line that lies `ahead` past a record's first, or nothing past the end.
using LineAt = FunctionRef<std::optional<std::string_view>(size_t ahead)>;

/// One record as RFC 4180 quotes it, or nothing if its quotes do not fit that. Unless `is_strict`, a record
/// of one line may hold quotes that nobody doubled.
std::optional<Record> split_quoted(LineAt line_at, char separator, bool is_strict);

/// With quotes as ordinary characters.
Fields split_unquoted(std::string_view line, char separator);

/// For a look at a file's layout: the records that are not blank, each quoted or else unquoted. Huge fields
/// are cut short.
std::vector<Fields> split_sample(std::span<const std::string_view> lines, char separator);
Fields fields_of(std::string_view line, char separator);

size_t count_filled(const Fields& fields);

// For tables and JSON: finding the columns (columns.cpp), and making a Row of their cells (cells.cpp).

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
  /// The columns that are joined before `text`, such as a title.
  std::vector<int> leading_texts;
  int pair = kAbsent;
  int label = kAbsent;  // also tags or answers
  int id = kAbsent;
  int title = kAbsent;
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

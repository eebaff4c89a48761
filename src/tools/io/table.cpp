// CSV and TSV files: finding the separator and the header in the first lines, and reading the rows.

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "device/base/error.h"
#include "tools/io/labels.h"
#include "tools/io/source.h"

namespace textlite::io {
namespace {

using LineSample = std::span<const std::string_view>;

constexpr std::string_view kSeparators = "\t,;|";
constexpr size_t kMaxTitleLines = 30;
constexpr size_t kLongestHeader = 2 << 20;

struct TableLayout {
  char separator = ',';
  /// The titles, comments and blank lines above the first row.
  size_t title_lines = 0;
  /// The usual number of fields in a row, where no header was recognized.
  size_t width = 1;
};

/// As commas are in prose.
bool is_spaced(std::string_view line, char separator) {
  return line.find(std::string{separator, ' '}) != std::string_view::npos;
}

/// Excel's "sep=;".
std::optional<char> declared_separator(std::string_view line) {
  if (line.starts_with('"')) line.remove_prefix(1);
  return line.starts_with("sep=") && line.size() > 4 && line.size() <= 6 ? std::optional(line[4])
                                                                         : std::nullopt;
}

/// The separator that makes a header of this line, if one does.
std::optional<char> separator_of_header(std::string_view line, const Request& request) {
  if (line.size() > kLongestHeader) return std::nullopt;
  std::optional<char> best;
  size_t most_fields = 0;
  for (const char separator : kSeparators) {
    const Fields names = fields_of(line, separator);
    if (names.size() <= most_fields || !has_column_name(names, request)) continue;
    best = separator;
    most_fields = names.size();
  }
  return best;
}

/// The number of fields that two thirds of the rows have, with how many have it. Else zeros.
std::pair<size_t, size_t> usual_width(LineSample lines, char separator) {
  const std::vector<Fields> rows = split_sample(lines, separator);
  std::map<size_t, size_t> votes;
  for (const Fields& fields : rows) ++votes[fields.size()];
  for (const auto& [width, count] : votes) {
    if (count * 3 >= rows.size() * 2) return {width, count};
  }
  return {};
}

/// True for a row of data that happens to hold a column's name: the line above is as full as it.
bool follows_data(LineSample lines, size_t header, char separator, const Request& request) {
  if (header == 0 || lines[header - 1].starts_with('#')) return false;
  const Fields names = fields_of(lines[header], separator);
  // A single line above a lone name is a title; several are likelier to be texts.
  const size_t fewest_above = header > 1 ? 1 : 2;
  return !names_text_and_label(names, request) &&
         count_filled(fields_of(lines[header - 1], separator)) >= std::max(count_filled(names), fewest_above);
}

std::optional<TableLayout> layout_by_header(LineSample lines, char usual_separator, const Request& request) {
  for (size_t header = 0; header < std::min(lines.size(), kMaxTitleLines); ++header) {
    std::optional<char> separator = separator_of_header(lines[header], request);
    if (!separator) continue;
    if (count_filled(fields_of(lines[header], *separator)) < 2) {
      // A title may happen to be a column's name.
      const LineSample below = lines.subspan(header + 1, std::min<size_t>(3, lines.size() - header - 1));
      const auto is_header = [&](std::string_view line) { return is_table_header(line, request); };
      if (request.needs_labels() || std::ranges::any_of(below, is_header)) continue;
    }
    if (lines[header].find(*separator) == std::string_view::npos) separator = usual_separator;
    if (follows_data(lines, header, *separator, request)) break;
    return TableLayout{*separator, header};
  }
  return std::nullopt;
}

/// Takes the separator that gives most lines one number of fields, and steps over a title.
TableLayout layout_by_votes(LineSample lines, std::string_view separators, char usual_separator,
                            const Request& request) {
  TableLayout layout{usual_separator};
  size_t most_votes = 0;
  for (const char separator : separators) {
    const auto [width, votes] = usual_width(lines, separator);
    if (width < 2 || votes <= most_votes) continue;
    layout = {.separator = separator, .width = width};
    most_votes = votes;
  }
  const auto is_title = [&](size_t line) {
    const bool opens_quote = std::ranges::count(lines[line], '"') % 2 == 1;
    return !opens_quote && count_filled(fields_of(lines[line], layout.separator)) < 2;
  };
  if (request.options.no_header || layout.width < 2) return layout;
  while (layout.title_lines + 1 < lines.size() && is_title(layout.title_lines)) ++layout.title_lines;
  return layout;
}

TableLayout find_table_layout(LineSample lines, const Request& request) {
  const std::optional<char> declared = declared_separator(lines[0]);
  if (declared) lines = lines.subspan(1);
  const char usual = declared.value_or(extension_of(request.path) == ".csv" ? ',' : '\t');
  std::optional<TableLayout> layout;
  if (!request.options.no_header) layout = layout_by_header(lines, usual, request);
  if (!layout)
    layout = layout_by_votes(lines, declared ? std::string_view(&usual, 1) : kSeparators, usual, request);
  if (declared) ++layout->title_lines;
  return *layout;
}

void assign_cells(Fields fields, Cells& cells) {
  cells.resize(fields.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    const Cell::Kind kind = fields[i].empty() ? Cell::Kind::Missing : Cell::Kind::Text;
    cells[i] = {kind, std::move(fields[i])};
  }
}

/// A spreadsheet's sums: "Total", and numbers.
bool is_total(Fields fields) {
  constexpr std::string_view kNames[] = {"total", "totals", "grand total", "sum",   "count", "gesamt",
                                         "summe", "totaal", "totale",      "итого", "合计",  "合計"};
  std::erase(fields, "");
  if (fields.size() < 2) return false;
  if (fields[0].ends_with(':')) fields[0].pop_back();
  return std::all_of(fields.begin() + 1, fields.end(), parse_number) &&
         std::ranges::find(kNames, label_key(fields[0])) != std::end(kNames);
}

/// Whether a row has a quote that no CSV writer would leave bare. A bare comma proves nothing in a table of
/// one column, whose separator may be a semicolon.
bool has_bare_quote(LineSample lines, char separator) {
  while (!lines.empty()) {
    const auto line_at = [&](size_t ahead) {
      return ahead < lines.size() ? std::optional(lines[ahead]) : std::nullopt;
    };
    const std::optional<Record> record = split_quoted(line_at, separator, true);
    // The sample may end within a text that opens with a quote.
    if (!record) return !lines[0].starts_with('"') || std::ranges::count(lines[0], '"') % 2 == 0;
    lines = lines.subspan(record->line_count);
  }
  return false;
}

class TableSource {
 public:
  TableSource(Lines& lines, const Request& request) : lines_(lines), request_(request) {
    const std::string* first = lines_.skip_blank();
    if (!first) return;
    const bool may_wait =
        request.needs_labels() || !(request.options.no_header || separator_of_header(*first, request));
    const TableLayout layout = find_table_layout(lines_.sample(may_wait), request);
    lines_.drop(layout.title_lines);
    separator_ = layout.separator;
    if (separator_ != '\t') is_quoted_ = true;
    while (!request.options.no_header && lines_.peek() && is_padding(*lines_.peek())) lines_.drop();
    if (!lines_.peek()) return;
    sample_ = split_sample(lines_.sample(may_wait), separator_);
    if (sample_.empty()) fail(ErrorCode::BadInput, "{} holds only empty cells", lines_.name());
    has_quoted_line_ = std::ranges::any_of(lines_.sample(may_wait), [](std::string_view line) {
      return line.size() > 1 && line.starts_with('"') && line.ends_with('"');
    });
    read_header(layout.width);
    if (named_width_ == 1) has_bare_quote_ = has_bare_quote(lines_.sample(may_wait), separator_);
  }

  bool operator()(Row& row) {
    if (empty_rows_ == 0 && !record_) find_record();
    if (!record_) return false;
    if (empty_rows_ > 0) {
      --empty_rows_;
      cells_.assign(width_, {});
      fill_row(cells_, columns_, request_, row);
      return true;
    }
    row.place = std::move(place_);
    in_context(row.place, [&] {
      check_width(*record_);
      assign_cells(*std::exchange(record_, std::nullopt), cells_);
      fill_row(cells_, columns_, request_, row);
    });
    return true;
  }

 private:
  void read_header(size_t usual_width) {
    const std::string place = lines_.place();
    std::vector<Cells> rows(sample_.size());
    for (size_t row = 0; row < rows.size(); ++row) assign_cells(sample_[row], rows[row]);
    if (request_.options.no_header) {
      named_width_ = width_ = usual_width;
    } else if (lacks_header(rows, request_)) {
      named_width_ = width_ = sample_[0].size();
    } else {
      has_spaced_header_ = is_spaced(*lines_.peek(), separator_);
      header_ = read_record();
      rows.erase(rows.begin());
      named_width_ = width_ = header_.size();
      while (named_width_ > 0 && header_[named_width_ - 1].empty()) --named_width_;
    }
    columns_ = in_context(place, [&] { return find_columns(header_, width_, rows, request_); });
  }

  /// Reads on to the next row with anything in it. Empty rows above it count where every row gets an answer;
  /// those at the end are a spreadsheet's padding.
  void find_record() {
    for (size_t empty_rows = 0; lines_.peek();) {
      const bool is_blank_line = trim(*lines_.peek()).empty();
      const bool has_separator = lines_.peek()->find(separator_) != std::string::npos;
      place_ = lines_.place();
      Fields fields = read_record();
      // A lone "" is how CSV writers say that a row of one column is empty.
      const bool is_empty = count_filled(fields) == 0 && (is_blank_line || has_separator);
      if (is_empty && request_.needs.labels == Need::No && (has_separator || named_width_ == 1)) ++empty_rows;
      if (is_empty || !is_data(fields)) continue;
      empty_rows_ = empty_rows;
      if (count_filled(fields) == 0) fields.resize(width_);
      record_ = std::move(fields);
      return;
    }
  }

  /// Files that were joined repeat their header, and one that was pasted from Markdown ends in a fence.
  bool is_data(const Fields& fields) {
    if ((fields.size() == 1 && fields[0] == "```") || (width_ > 1 && fields == header_)) return false;
    if (!request_.needs_labels() || !is_total(fields)) return true;
    if (lines_.peek() && !std::ranges::all_of(lines_.sample(true), is_padding)) return true;
    request_.reporter.warn(place_ + " is taken for the table's total, and left out");
    return false;
  }

  /// Quotes are read as RFC 4180 has them, and where they do not fit that, as ordinary characters. Most TSV
  /// files have no quoting at all, so there the first line with a quote decides for the file.
  Fields read_record() {
    const std::string& line = *lines_.peek();
    std::optional<Record> record;
    if (is_quoted_.value_or(true) && line.find('"') != std::string::npos) record = read_quoted();
    has_bare_quote_ |= !record && line.find('"') != std::string::npos;
    if (!record) record = Record{split_unquoted(line, separator_)};
    // In a list of texts, commas need no quotes.
    if (width_ == 1 && record->fields.size() > 1) record->fields = {std::string(trim(line))};
    if (record->fields.size() > kMaxFields) {
      fail(ErrorCode::TooLarge,
           "{}: the row is past the limit of {} fields; keep only the columns that are needed",
           lines_.place(), kMaxFields);
    }
    lines_.drop(record->line_count);
    return std::move(record->fields);
  }

  std::optional<Record> read_quoted() {
    const auto line_at = [&](size_t ahead) -> std::optional<std::string_view> {
      if (const std::string* line = lines_.peek(ahead)) return *line;
      return std::nullopt;
    };
    const bool is_often_unquoted = separator_ == '\t' || width_ == 1;
    std::optional<Record> record = split_quoted(line_at, separator_, is_often_unquoted);
    if (!is_quoted_) is_quoted_ = record && record->fields.size() >= width_ && !swallows_rows(*record);
    if (!*is_quoted_) return std::nullopt;
    if (record && swallows_rows(*record)) {
      fail(
          ErrorCode::BadInput,
          "{}: a quote opens here and closes {} whole row{} on; if it is part of the text, put quotes around "
          "the field and double those inside it{}",
          lines_.place(), record->line_count - 1, record->line_count == 2 ? "" : "s",
          named_width_ == 1 ? " (or, if those lines are one text, put quotes around every row)" : "");
    }
    if (record && record->line_count > 1 && named_width_ == 1 && !std::exchange(has_quoted_line_, true)) {
      request_.reporter.warn(
          fmt::format("{}: quotes make one text of {} lines; if each line is a text, save them as plain "
                      "text, in a .txt file",
                      lines_.place(), record->line_count));
    }
    if (!record && !is_often_unquoted && std::ranges::count(*lines_.peek(), '"') % 2 == 1) {
      fail(ErrorCode::BadInput,
           "{}: a quote is not closed; end the field with one, and double those inside it", lines_.place());
    }
    return record;
  }

  /// True if two stray quotes made one field of several rows: each of its lines is a whole row. Texts hold
  /// commas too, so there it must also have swallowed what another column holds, such as a label.
  bool swallows_rows(const Record& record) {
    if (record.line_count == 1 || record.fields.size() != width_) return false;
    const auto is_broken = [](const std::string& field) { return field.find('\n') != std::string::npos; };
    const size_t text = std::ranges::find_if(record.fields, is_broken) - record.fields.begin();
    if (named_width_ == 1) {
      // Any line could be a row here. The signs are a quote that no CSV writer leaves bare, and an inch mark.
      const std::string& field = record.fields.at(text);
      const bool was_quoted = has_quoted_line_ || field.find('"') != std::string::npos;
      return has_bare_quote_ || (!was_quoted && field.back() >= '0' && field.back() <= '9');
    }
    bool holds_other_column = separator_ == '\t';
    for (size_t line = 0; line < record.line_count; ++line) {
      const Fields fields = split_unquoted(*lines_.peek(line), separator_);
      const bool is_prose =
          separator_ != '\t' && !has_spaced_header_ && is_spaced(*lines_.peek(line), separator_);
      if (fields.size() != width_ || is_prose) return false;
      for (size_t column = line == 0 ? text + 1 : 0; column < (line + 1 < record.line_count ? width_ : text);
           ++column) {
        const auto is_alike = [&](const Fields& row) {
          return column < row.size() && !row[column].empty() &&
                 (row[column] == fields[column] ||
                  (record.line_count > 2 && parse_number(row[column]) && parse_number(fields[column])));
        };
        holds_other_column |=
            column != text && (is_alike(record.fields) || std::ranges::any_of(sample_, is_alike));
      }
    }
    return holds_other_column;
  }

  void check_width(const Fields& fields) const {
    const bool overflows = fields.size() > width_ &&
                           std::any_of(fields.begin() + static_cast<ptrdiff_t>(named_width_), fields.end(),
                                       [](const std::string& field) { return !field.empty(); });
    if (!overflows && std::ranges::max(columns_.used()) < std::ssize(fields)) return;
    fail(ErrorCode::BadInput, "{} field{} where the table has {}; {}", fields.size(),
         fields.size() == 1 ? "" : "s", named_width_,
         overflows ? "put quotes around a text that holds the separator"
                   : "complete the row, or put quotes around a text that holds a line break");
  }

  Lines& lines_;
  const Request& request_;
  char separator_ = ',';
  std::optional<bool> is_quoted_;
  // What the table has shown of how it was written.
  bool has_spaced_header_ = false;
  bool has_quoted_line_ = false;
  bool has_bare_quote_ = false;
  std::vector<Fields> sample_;
  Fields header_;
  size_t width_ = 0;
  size_t named_width_ = 0;  // without the unnamed columns at the end
  Columns columns_;

  // The next row with anything in it, and the empty ones before it.
  std::optional<Fields> record_;
  std::string place_;
  size_t empty_rows_ = 0;
  Cells cells_;
};

}  // namespace

bool is_table_header(std::string_view line, const Request& request) {
  const std::optional<char> separator = separator_of_header(line, request);
  if (!separator) return false;
  const Fields names = fields_of(line, *separator);
  const auto is_short = [](const std::string& name) { return std::ranges::count(name, ' ') < 2; };
  const bool reads_as_prose = is_spaced(line, *separator) && !names_text_and_label(names, request);
  return count_filled(names) > 1 && std::ranges::all_of(names, is_short) && !reads_as_prose;
}

bool starts_table(LineSample lines, const Request& request) {
  if (declared_separator(lines[0]) || is_table_header(lines[0], request)) return true;
  // Below a title, a header must have rows of its width under it, or it may be one text among others.
  const std::optional<TableLayout> layout = layout_by_header(lines, '\t', request);
  if (!layout || !is_table_header(lines[layout->title_lines], request)) return false;
  const size_t width = fields_of(lines[layout->title_lines], layout->separator).size();
  return usual_width(lines.subspan(layout->title_lines + 1), layout->separator).first == width;
}

Source open_table(Lines& lines, const Request& request) { return TableSource(lines, request); }

}  // namespace textlite::io

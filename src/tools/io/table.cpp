// The rows of CSV and TSV files.

#include <algorithm>
#include <utility>

#include "device/base/error.h"
#include "tools/io/columns.h"
#include "tools/io/csv.h"
#include "tools/io/labels.h"
#include "tools/io/table_layout.h"

namespace textlite::io {
namespace {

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

class TableSource : public Source {
 public:
  TableSource(Lines& lines, const Request& request) : lines_(lines), request_(request) {
    const std::string* first = lines_.skip_blank();
    if (!first) return;
    const bool may_wait =
        request.needs_labels() || !(request.options.no_header || names_a_column(*first, request));
    const TableLayout layout = find_table_layout(lines_.sample(may_wait), request);
    lines_.drop(layout.title_lines);
    separator_ = layout.separator;
    if (separator_ != '\t') is_quoted_ = true;
    while (!request.options.no_header && lines_.peek() && is_padding(*lines_.peek())) lines_.drop();
    if (!lines_.peek()) return;
    sample_ = split_sample(lines_.sample(may_wait), separator_);
    if (sample_.empty()) fail(ErrorCode::BadInput, "{} holds only empty cells", lines_.name());
    read_header(layout.width);
  }

  bool next(Row& row) override {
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
          "the field and double those inside it",
          lines_.place(), record->line_count - 1, record->line_count == 2 ? "" : "s");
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
    if (record.line_count == 1 || width_ < 2 || record.fields.size() != width_) return false;
    const auto is_broken = [](const std::string& field) { return field.find('\n') != std::string::npos; };
    const size_t text = std::ranges::find_if(record.fields, is_broken) - record.fields.begin();
    bool holds_other_column = separator_ == '\t';
    for (size_t line = 0; line < record.line_count; ++line) {
      const Fields fields = split_unquoted(*lines_.peek(line), separator_);
      const bool is_prose =
          separator_ != '\t' && lines_.peek(line)->find(std::string{separator_, ' '}) != std::string::npos;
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

std::unique_ptr<Source> open_table(Lines& lines, const Request& request) {
  return std::make_unique<TableSource>(lines, request);
}

}  // namespace textlite::io

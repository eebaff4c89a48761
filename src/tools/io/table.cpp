// CSV and TSV: finds the separator and the header, and splits records into fields.

#include <csv.h>

#include <algorithm>
#include <map>

#include "device/base/error.h"
#include "tools/io/columns.h"

namespace textlite::io {
namespace {

using Fields = std::vector<std::string>;

constexpr std::string_view kSeparators = "\t,;|";
constexpr size_t kSampleLines = 30;
constexpr size_t kMaxRecordLines = 1'000'000;
/// Splitting stops just past it, since even an empty field takes 32 bytes.
constexpr size_t kMaxFields = 100'000;

/// libcsv's parser, for one record.
class QuotedRecord {
 public:
  QuotedRecord(char separator, bool strict) {
    csv_init(&parser_, strict ? CSV_STRICT : 0);
    csv_set_delim(&parser_, separator);
    csv_set_space_func(&parser_, [](unsigned char c) -> int { return c == ' '; });
  }
  QuotedRecord(const QuotedRecord&) = delete;
  QuotedRecord& operator=(const QuotedRecord&) = delete;
  ~QuotedRecord() { csv_free(&parser_); }

  /// False if the line breaks the rules of quoting.
  bool add_line(std::string_view line) {
    // libcsv grows its buffer by this step, so a fixed one would be quadratic in a long field.
    csv_set_blk_size(&parser_, std::max(line.size() + 2, csv_get_buffer_size(&parser_)));
    return feed(line) && feed("\n");
  }

  Fields fields;
  bool is_complete = false;

 private:
  bool feed(std::string_view text) {
    const auto end_field = [](void* field, size_t size, void* self) {
      Fields& found = static_cast<QuotedRecord*>(self)->fields;
      if (found.size() <= kMaxFields) found.emplace_back(size ? static_cast<char*>(field) : "", size);
    };
    const auto end_record = [](int, void* self) { static_cast<QuotedRecord*>(self)->is_complete = true; };
    return csv_parse(&parser_, text.data(), text.size(), end_field, end_record, this) == text.size();
  }

  csv_parser parser_{};
};

Fields split_literally(std::string_view line, char separator) {
  Fields fields;
  for (size_t start = 0; start <= line.size() && fields.size() <= kMaxFields;) {
    const size_t end = std::min(line.find(separator, start), line.size());
    fields.emplace_back(trim(line.substr(start, end - start)));
    start = end + 1;
  }
  return fields;
}

/// One line's fields, forgiving quotes inside them.
std::optional<Fields> split_leniently(const std::string& line, char separator) {
  QuotedRecord record(separator, false);
  if (!record.add_line(line) || !record.is_complete) return std::nullopt;
  return std::move(record.fields);
}

Fields split_for_a_look(const std::string& line, char separator) {
  std::optional<Fields> fields = split_leniently(line, separator);
  return fields ? std::move(*fields) : split_literally(line, separator);
}

size_t count_filled(const Fields& fields) {
  return std::ranges::count_if(fields, [](const std::string& field) { return !trim(field).empty(); });
}

/// The separator that makes a header of this line, if one does.
std::optional<char> separator_of_header(const std::string& line, const Request& request) {
  std::optional<char> best;
  size_t most_fields = 0;
  for (const char separator : kSeparators) {
    const Fields names = split_for_a_look(line, separator);
    if (names.size() <= most_fields || !names_a_column(names, request)) continue;
    best = separator;
    most_fields = names.size();
  }
  return best;
}

class TableSource : public Source {
 public:
  TableSource(Lines& lines, const Request& request) : lines_(lines), request_(request) {
    const std::string* first = lines_.skip_blank();
    if (!first) return;
    if (request.options.no_header || !skip_to_known_header()) guess_layout();
    const std::string place = lines_.place();
    if (request.options.no_header) {
      const std::vector<double> lengths = mean_lengths();
      columns_ = in_context(place, [&] { return find_columns(Fields(width_), request_, lengths); });
      named_width_ = width_;
      return;
    }
    width_ = 0;
    header_ = read_record();
    named_width_ = width_ = header_.size();
    while (named_width_ > 0 && header_[named_width_ - 1].empty()) --named_width_;
    columns_ = in_context(place, [&] { return find_columns(header_, request_); });
  }

  bool next(Row& row) override {
    while (lines_.skip_blank()) {
      row.place = lines_.place();
      Fields fields = read_record();
      // Files that were joined repeat their header, and one that was pasted from Markdown ends in a fence.
      const bool is_fence = fields.size() == 1 && fields[0] == "```";
      if (count_filled(fields) == 0 || is_fence || (width_ > 1 && fields == header_)) continue;
      in_context(row.place, [&] {
        check_width(fields);
        cells_.resize(fields.size());
        for (size_t i = 0; i < fields.size(); ++i) cells_[i] = {std::move(fields[i]), std::nullopt};
        fill_row(cells_, columns_, request_, row);
      });
      return true;
    }
    return false;
  }

 private:
  /// Steps over titles, comments and Excel's "sep=" line.
  bool skip_to_known_header() {
    for (size_t ahead = 0; ahead < kSampleLines && lines_.peek(ahead); ++ahead) {
      const std::string& line = *lines_.peek(ahead);
      const std::optional<char> separator = separator_of_header(line, request_);
      if (!separator) continue;
      const bool is_alone = count_filled(split_for_a_look(line, *separator)) < 2;
      if (is_alone && (request_.needs_labels() || heads_wider_table(ahead))) continue;
      separator_ = line.find(*separator) == std::string::npos ? usual_separator() : *separator;
      if (follows_data(ahead)) return false;
      lines_.drop(ahead);
      return true;
    }
    return false;
  }

  /// True for a title that happens to be a column's name.
  bool heads_wider_table(size_t title) {
    for (size_t ahead = title + 1; ahead < title + 4 && lines_.has_arrived(ahead); ++ahead) {
      if (lines_.peek(ahead) && is_table_header(*lines_.peek(ahead), request_)) return true;
    }
    return false;
  }

  /// True for a row of data that happens to hold a column's name: the line above is as full as it.
  bool follows_data(size_t ahead) {
    if (ahead == 0 || lines_.peek(ahead - 1)->starts_with('#')) return false;
    const Fields names = split_for_a_look(*lines_.peek(ahead), separator_);
    // A single line above a lone name is a title; several are likelier to be texts.
    const size_t fewest_above = ahead > 1 ? 1 : 2;
    return !names_text_and_label(names, request_) &&
           count_filled(split_for_a_look(*lines_.peek(ahead - 1), separator_)) >=
               std::max(count_filled(names), fewest_above);
  }

  char usual_separator() const { return extension_of(request_.path) == ".csv" ? ',' : '\t'; }

  std::vector<Fields> sample(char separator) {
    std::vector<Fields> rows;
    for (size_t ahead = 0; ahead < kSampleLines && lines_.has_arrived(ahead) && lines_.peek(ahead); ++ahead) {
      Fields fields = split_for_a_look(*lines_.peek(ahead), separator);
      if (count_filled(fields) > 0) rows.push_back(std::move(fields));
    }
    return rows;
  }

  /// Takes the separator that gives most lines one number of fields, and steps over a title.
  void guess_layout() {
    separator_ = usual_separator();
    size_t most_votes = 0;
    for (const char separator : kSeparators) {
      const std::vector<Fields> rows = sample(separator);
      std::map<size_t, size_t> votes;
      for (const Fields& fields : rows) ++votes[fields.size()];
      for (const auto& [width, count] : votes) {
        if (width < 2 || count <= most_votes || count * 3 < rows.size() * 2) continue;
        separator_ = separator;
        width_ = width;
        most_votes = count;
      }
    }
    const auto is_title = [&] { return count_filled(split_for_a_look(*lines_.peek(), separator_)) < 2; };
    if (request_.options.no_header || width_ < 2) return;
    while (lines_.peek(1) && is_title()) lines_.drop();
  }

  std::vector<double> mean_lengths() {
    std::vector<double> lengths(width_);
    const std::vector<Fields> rows = sample(separator_);
    for (const Fields& fields : rows) {
      for (size_t i = 0; i < std::min(width_, fields.size()); ++i) {
        lengths[i] += static_cast<double>(fields[i].size()) / static_cast<double>(rows.size());
      }
    }
    return lengths;
  }

  Fields read_record() {
    const std::string& line = *lines_.peek();
    size_t line_count = 1;
    std::optional<Fields> fields;
    if (line.find('"') != std::string::npos && quoting_ != Quoting::Never) fields = read_quoted(line_count);
    if (!fields) fields = split_literally(line, separator_);
    // In a list of texts, commas need no quotes.
    if (width_ == 1 && fields->size() > 1) fields = Fields{std::string(trim(line))};
    if (fields->size() > kMaxFields) {
      fail(ErrorCode::TooLarge,
           "{}: the row is past the limit of {} fields; keep only the columns that are needed",
           lines_.place(), kMaxFields);
    }
    lines_.drop(line_count);
    return std::move(*fields);
  }

  /// Nothing, if the quotes are ordinary characters, as in the TSV files that are not from a spreadsheet.
  std::optional<Fields> read_quoted(size_t& line_count) {
    QuotedRecord record(separator_, true);
    size_t ahead = 0;
    while (!record.is_complete && ahead < kMaxRecordLines && lines_.peek(ahead)) {
      if (!record.add_line(*lines_.peek(ahead++))) break;
    }
    const bool is_tabbed = separator_ == '\t';
    if (record.is_complete && !(is_tabbed && swallows_fields(record.fields, ahead))) {
      quoting_ = Quoting::Seen;
      line_count = ahead;
      return std::move(record.fields);
    }
    if (is_tabbed && quoting_ == Quoting::Unknown) quoting_ = Quoting::Never;
    if (is_tabbed || width_ == 1) return std::nullopt;
    if (auto fields = split_leniently(*lines_.peek(), separator_)) return fields;
    if (auto fields = split_literally(*lines_.peek(), separator_);
        fields.size() == width_ && std::ranges::count(*lines_.peek(), '"') % 2 == 0) {
      return fields;
    }
    fail(ErrorCode::BadInput, "{}: a quote is not closed; end the field with one, and double those inside it",
         lines_.place());
  }

  /// True if reading stray quotes as quoting joined fields, or whole rows.
  bool swallows_fields(const Fields& fields, size_t line_count) {
    const auto is_whole_row = [&](size_t ahead) {
      return split_literally(*lines_.peek(ahead), separator_).size() == width_;
    };
    if (line_count == 1) return quoting_ != Quoting::Seen && fields.size() < width_;
    const bool joins_rows = width_ > 1 && is_whole_row(0) && is_whole_row(line_count - 1);
    if (joins_rows && quoting_ == Quoting::Seen) {
      fail(ErrorCode::BadInput,
           "{}: a quote opens here and closes {} whole rows on; if it is part of the text, put quotes around "
           "the field and double those inside it",
           lines_.place(), line_count - 1);
    }
    return joins_rows;
  }

  void check_width(const Fields& fields) const {
    const bool overflows = fields.size() > width_ &&
                           std::any_of(fields.begin() + static_cast<ptrdiff_t>(named_width_), fields.end(),
                                       [](const std::string& field) { return !field.empty(); });
    if (!overflows && columns_.last() < static_cast<int>(fields.size())) return;
    fail(ErrorCode::BadInput, "{} field{} where the table has {}; {}", fields.size(),
         fields.size() == 1 ? "" : "s", named_width_,
         overflows ? "put quotes around a text that holds the separator"
                   : "complete the row, or put quotes around a text that holds a line break");
  }

  enum class Quoting { Unknown, Seen, Never };

  Lines& lines_;
  const Request& request_;
  char separator_ = ',';
  Quoting quoting_ = Quoting::Unknown;
  Fields header_;
  size_t width_ = 1;
  size_t named_width_ = 1;  // without the unnamed columns at the end
  Columns columns_;
  std::vector<Cell> cells_;
};

}  // namespace

bool is_table_header(const std::string& line, const Request& request) {
  const std::optional<char> separator = separator_of_header(line, request);
  if (!separator) return false;
  const Fields names = split_for_a_look(line, *separator);
  const auto is_short = [](const std::string& name) { return std::ranges::count(name, ' ') < 2; };
  const bool reads_as_prose =
      line.find(std::string{*separator, ' '}) != std::string::npos && !names_text_and_label(names, request);
  return count_filled(names) > 1 && std::ranges::all_of(names, is_short) && !reads_as_prose;
}

std::unique_ptr<Source> open_table(Lines& lines, const Request& request) {
  return std::make_unique<TableSource>(lines, request);
}

}  // namespace textlite::io

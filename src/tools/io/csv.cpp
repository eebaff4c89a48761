#include "tools/io/csv.h"

#include <csv.h>

#include <algorithm>

#include "tools/io/text.h"

namespace textlite::io {
namespace {

constexpr size_t kMaxRecordLines = 1'000'000;

/// libcsv's parser, for one record.
class RecordParser {
 public:
  RecordParser(char separator, bool is_strict) {
    csv_init(&parser_, is_strict ? CSV_STRICT : 0);
    csv_set_delim(&parser_, separator);
    csv_set_space_func(&parser_, [](unsigned char c) -> int { return c == ' '; });
  }
  RecordParser(const RecordParser&) = delete;
  RecordParser& operator=(const RecordParser&) = delete;
  ~RecordParser() { csv_free(&parser_); }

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
      Fields& found = static_cast<RecordParser*>(self)->fields;
      if (found.size() <= kMaxFields) found.emplace_back(size ? static_cast<char*>(field) : "", size);
    };
    const auto end_record = [](int, void* self) { static_cast<RecordParser*>(self)->is_complete = true; };
    return csv_parse(&parser_, text.data(), text.size(), end_field, end_record, this) == text.size();
  }

  csv_parser parser_{};
};

}  // namespace

std::optional<Record> split_quoted(LineAt line_at, char separator, bool is_strict) {
  RecordParser parser(separator, is_strict);
  size_t quotes = 0;
  for (size_t ahead = 0; ahead < kMaxRecordLines; ++ahead) {
    const std::optional<std::string_view> line = line_at(ahead);
    if (!line || !parser.add_line(*line)) break;
    quotes += std::ranges::count(*line, '"');
    const bool is_open = quotes % 2 == 1;
    if (parser.is_complete && (ahead == 0 || !is_open)) return Record{std::move(parser.fields), ahead + 1};
    if (parser.is_complete || !is_open) break;
  }
  return std::nullopt;
}

Fields split_unquoted(std::string_view line, char separator) {
  Fields fields;
  for (size_t start = 0; start <= line.size() && fields.size() <= kMaxFields;) {
    const size_t end = std::min(line.find(separator, start), line.size());
    fields.emplace_back(trim(line.substr(start, end - start)));
    start = end + 1;
  }
  return fields;
}

std::vector<Fields> split_sample(std::span<const std::string_view> lines, char separator) {
  std::vector<Fields> records;
  while (!lines.empty()) {
    const auto line_at = [&](size_t ahead) {
      return ahead < lines.size() ? std::optional(lines[ahead]) : std::nullopt;
    };
    std::optional<Record> record;
    if (lines[0].find('"') != std::string_view::npos) record = split_quoted(line_at, separator, false);
    if (!record) record = Record{split_unquoted(lines[0], separator)};
    lines = lines.subspan(record->line_count);
    if (count_filled(record->fields) > 0) records.push_back(std::move(record->fields));
  }
  return records;
}

size_t count_filled(const Fields& fields) {
  return std::ranges::count_if(fields, [](const std::string& field) { return !trim(field).empty(); });
}

}  // namespace textlite::io

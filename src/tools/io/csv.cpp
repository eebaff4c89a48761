#include <csv.h>

#include <algorithm>
#include <memory>

#include "tools/io/source.h"

namespace textlite::io {

std::optional<Record> split_quoted(LineAt line_at, char separator, bool is_strict) {
  constexpr size_t kMaxRecordLines = 1'000'000;
  csv_parser parser{};
  csv_init(&parser, is_strict ? CSV_STRICT : 0);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser, csv_free);
  csv_set_delim(&parser, separator);
  csv_set_space_func(&parser, [](unsigned char c) -> int { return c == ' '; });

  struct Parsed {
    Fields fields;
    bool is_complete = false;
  } parsed;
  const auto feed = [&](std::string_view text) {
    const auto end_field = [](void* field, size_t size, void* found) {
      Fields& fields = static_cast<Parsed*>(found)->fields;
      if (fields.size() <= kMaxFields) fields.emplace_back(size ? static_cast<char*>(field) : "", size);
    };
    const auto end_record = [](int, void* found) { static_cast<Parsed*>(found)->is_complete = true; };
    // libcsv grows its buffer by this step, so a fixed one would be quadratic in a long field.
    csv_set_blk_size(&parser, std::max(text.size() + 2, csv_get_buffer_size(&parser)));
    return csv_parse(&parser, text.data(), text.size(), end_field, end_record, &parsed) == text.size();
  };
  size_t quotes = 0;
  for (size_t ahead = 0; ahead < kMaxRecordLines; ++ahead) {
    const std::optional<std::string_view> line = line_at(ahead);
    if (!line || !feed(*line) || !feed("\n")) break;
    quotes += std::ranges::count(*line, '"');
    const bool is_open = quotes % 2 == 1;
    if (parsed.is_complete && (ahead == 0 || !is_open)) return Record{std::move(parsed.fields), ahead + 1};
    if (parsed.is_complete || !is_open) break;
  }
  return std::nullopt;
}

Fields split_unquoted(std::string_view line, char separator) {
  Fields fields;
  for (size_t start = 0; start <= line.size() && fields.size() <= kMaxFields;) {
    const size_t end = std::min(line.find(separator, start), line.size());
    constexpr std::string_view kNoBreakSpace = "\u00A0";  // cells pasted from the web are padded with it
    std::string_view field = trim(line.substr(start, end - start));
    while (field.starts_with(kNoBreakSpace)) field = trim(field.substr(kNoBreakSpace.size()));
    while (field.ends_with(kNoBreakSpace)) field = trim(field.substr(0, field.size() - kNoBreakSpace.size()));
    fields.emplace_back(field);
    start = end + 1;
  }
  return fields;
}

std::vector<Fields> split_sample(std::span<const std::string_view> lines, char separator) {
  constexpr size_t kSampledFieldBytes = 1 << 17;
  std::vector<Fields> records;
  while (!lines.empty()) {
    const auto line_at = [&](size_t ahead) {
      return ahead < lines.size() ? std::optional(lines[ahead]) : std::nullopt;
    };
    std::optional<Record> record;
    if (lines[0].find('"') != std::string_view::npos) record = split_quoted(line_at, separator, false);
    if (!record) record = Record{split_unquoted(lines[0], separator)};
    lines = lines.subspan(record->line_count);
    for (std::string& field : record->fields) {
      if (field.size() > kSampledFieldBytes) field = field.substr(0, kSampledFieldBytes);
    }
    if (count_filled(record->fields) > 0) records.push_back(std::move(record->fields));
  }
  return records;
}

Fields fields_of(std::string_view line, char separator) {
  std::vector<Fields> records = split_sample({&line, 1}, separator);
  return records.empty() ? Fields() : std::move(records[0]);
}

size_t count_filled(const Fields& fields) {
  return std::ranges::count_if(fields, [](const std::string& field) { return !trim(field).empty(); });
}

}  // namespace textlite::io

// Finds a table's separator and header in its first lines.

#include "tools/io/table_layout.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "tools/io/columns.h"
#include "tools/io/csv.h"

namespace textlite::io {
namespace {

using LineSample = std::span<const std::string_view>;

constexpr std::string_view kSeparators = "\t,;|";
constexpr size_t kMaxTitleLines = 30;
constexpr size_t kLongestHeader = 2 << 20;

Fields fields_of(std::string_view line, char separator) {
  std::vector<Fields> records = split_sample({&line, 1}, separator);
  return records.empty() ? Fields() : std::move(records[0]);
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

}  // namespace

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

bool names_a_column(std::string_view line, const Request& request) {
  return separator_of_header(line, request).has_value();
}

bool is_table_header(std::string_view line, const Request& request) {
  const std::optional<char> separator = separator_of_header(line, request);
  if (!separator) return false;
  const Fields names = fields_of(line, *separator);
  const auto is_short = [](const std::string& name) { return std::ranges::count(name, ' ') < 2; };
  const bool reads_as_prose = line.find(std::string{*separator, ' '}) != std::string_view::npos &&
                              !names_text_and_label(names, request);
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

}  // namespace textlite::io

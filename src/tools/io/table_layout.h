#pragma once

#include <span>
#include <string_view>

#include "tools/io/source.h"

namespace textlite::io {

struct TableLayout {
  char separator = ',';
  /// The titles, comments and blank lines above the first row.
  size_t title_lines = 0;
  /// The usual number of fields in a row, where no header was recognized.
  size_t width = 1;
};

TableLayout find_table_layout(std::span<const std::string_view> lines, const Request& request);

/// True if the line holds the usual name, or the given one, of a column.
bool names_a_column(std::string_view line, const Request& request);

}  // namespace textlite::io

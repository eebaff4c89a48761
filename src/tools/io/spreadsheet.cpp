#include "tools/io/spreadsheet.h"

#include <csv.h>
#include <fmt/core.h>

#include "device/tasks/text_spans.h"
#include "tools/io/text_stream.h"

namespace textlite::io {

// Without the mark, Excel reads the file in the system's old encoding.
Spreadsheet::Spreadsheet(char separator) : separator_(separator), contents_(kByteOrderMark) {}

Spreadsheet& Spreadsheet::text(std::string_view cell) {
  const auto opens_formula = [](std::string_view text) { return text.find_first_of("=+-@\t\r") == 0; };
  const std::string guarded =
      (opens_formula(cell) || opens_formula(trim_white_space(cell)) ? "'" : "") + std::string(cell);
  std::string quoted(2 * guarded.size() + 2, '\0');
  quoted.resize(csv_write(quoted.data(), quoted.size(), guarded.data(), guarded.size()));
  contents_.append(quoted).push_back(separator_);
  return *this;
}

Spreadsheet& Spreadsheet::number(float cell) {
  contents_ += fmt::format("{}{}", cell, separator_);
  return *this;
}

}  // namespace textlite::io

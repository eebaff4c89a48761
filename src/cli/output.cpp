#include "cli/output.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

#include "cli/process.h"
#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite::cli {
namespace {

thread_local std::string* captured_output = nullptr;

[[noreturn]] void fail_to_print() {
  if (errno == EPIPE) throw OutputClosed{};
  fail(ErrorCode::Io, "cannot write to standard output: {}; free some space, or send it elsewhere",
       std::strerror(errno));
}

bool steers_terminal(char32_t code) {
  const bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0);
  const bool breaks_or_reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return is_control || breaks_or_reorders;
}

int terminal_width(std::string_view text) {
  int width = 0;
  for (size_t position = 0; position < text.size();) width += utf8proc_charwidth(utf8::next(text, position));
  return width;
}

/// Digits, perhaps with a sign and a short unit. A lone "-" or nothing stands for a missing number.
bool reads_as_number(std::string_view cell) {
  constexpr size_t kLongestUnit = 3;
  const size_t length = std::min(cell.find_first_not_of("+-0123456789.,e"), cell.size());
  const bool has_digit = cell.substr(0, length).find_first_of("0123456789") != std::string_view::npos;
  return cell.empty() || cell == "-" || (has_digit && cell.size() - length <= kLongestUnit);
}

}  // namespace

std::string capture_output(FunctionRef<void()> action) {
  struct Capture {
    std::string text;
    std::string* outer = std::exchange(captured_output, &text);
    ~Capture() { captured_output = outer; }
  } capture;
  action();
  return std::move(capture.text);
}

void print(std::string_view text) {
  if (captured_output != nullptr) {
    *captured_output += text;
    return;
  }
  if (!write_stream(stdout, text)) fail_to_print();
}

void print_line(std::string_view text) {
  print(text);
  print("\n");
}

void flush_output() {
  if (!flush_stream(stdout)) fail_to_print();
}

std::string printable(std::string_view text) {
  std::string result;
  for (size_t position = 0; position < text.size();) {
    const char32_t code = utf8::next(text, position);
    if (code == '\n' || code == '\r' || code == '\t') {
      result += code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t";
    } else if (steers_terminal(code)) {
      result += fmt::format("\\u{:04x}", static_cast<uint32_t>(code));
    } else {
      utf8::append(result, code);
    }
  }
  return result;
}

std::string shortened(std::string_view text, int columns) {
  size_t fitting = 0;
  int width = 0;
  for (size_t position = 0; position < text.size();) {
    const size_t start = position;
    utf8::next(text, position);
    width += terminal_width(printable(text.substr(start, position - start)));
    if (width > columns) return std::string(text.substr(0, fitting)) + "…";
    if (width < columns) fitting = position;
  }
  return std::string(text);
}

std::string readable_size(uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  constexpr std::array kUnits = {"kB", "MB", "GB", "TB"};
  double size = bytes / 1000.0;
  size_t unit = 0;
  for (; size >= 999.95 && unit + 1 < kUnits.size(); ++unit) size /= 1000;
  return fmt::format("{:.1f} {}", size, kUnits[unit]);
}

void Table::add(std::vector<std::string> cells, bool is_header) {
  columns_.resize(std::max(columns_.size(), cells.size()));
  for (size_t index = 0; index < cells.size(); ++index) {
    cells[index] = printable(cells[index]);
    Column& column = columns_[index];
    column.width = std::max(column.width, terminal_width(cells[index]));
    column.holds_text |= !is_header && !reads_as_number(cells[index]);
  }
  rows_.push_back(std::move(cells));
}

void Table::print(std::string_view indent) {
  for (const std::vector<std::string>& row : rows_) {
    std::string line(indent);
    for (size_t index = 0; index < row.size(); ++index) {
      const std::string padding(columns_[index].width - terminal_width(row[index]), ' ');
      line += columns_[index].holds_text ? row[index] + padding : padding + row[index];
      line += "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    print_line(line);
  }
  rows_.clear();
}

}  // namespace textlite::cli

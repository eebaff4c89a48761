#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "device/base/function_ref.h"

namespace textlite::cli {

/// Thrown by the functions below when nobody reads standard output any more, as after `| head`.
struct OutputClosed {};

/// Write to standard output, as it stands, through a buffer. A full disk is an Error.
void print(std::string_view text);
void print_line(std::string_view text);
/// Call it when the next result may be long in coming. The program calls it at its end.
void flush_output();
/// What `action` prints on this thread, which then does not reach standard output.
std::string capture_output(FunctionRef<void()> action);

/// The text with control characters, direction overrides and invalid bytes escaped, safe for a terminal.
/// Whatever comes from a user's text or file goes through here; Table and the Reporter see to that
/// themselves.
std::string printable(std::string_view text);

/// The start of the text, with "…" if it goes on, in at most `columns` of a terminal.
std::string shortened(std::string_view text, int columns);

/// "67.4 MB", in powers of 1000.
std::string readable_size(uint64_t bytes);

/// Aligned columns. One that holds only numbers ("0.99", "12 MB", "91%") is aligned to the right.
class Table {
 public:
  Table() = default;
  explicit Table(std::vector<std::string> header) { add(std::move(header), true); }

  void add(std::vector<std::string> cells, bool is_header = false);

  /// Prints the rows so far and forgets them, so that a long table can stream. Columns never narrow.
  void print(std::string_view indent = "");

 private:
  struct Column {
    int width = 0;
    bool holds_text = false;
  };

  std::vector<std::vector<std::string>> rows_;
  std::vector<Column> columns_;
};

}  // namespace textlite::cli

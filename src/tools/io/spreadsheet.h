#pragma once

#include <string>
#include <string_view>

namespace textlite::io {

/// Writes a CSV or TSV file that a spreadsheet shows as it is: in UTF-8, and with no text taken for a
/// formula.
class Spreadsheet {
 public:
  explicit Spreadsheet(char separator);

  Spreadsheet& text(std::string_view cell);
  Spreadsheet& number(float cell);
  void end_row() { contents_.back() = '\n'; }

  const std::string& contents() const { return contents_; }

 private:
  char separator_;
  std::string contents_;
};

}  // namespace textlite::io

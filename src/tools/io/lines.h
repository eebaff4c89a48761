#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "tools/io/text.h"
#include "tools/io/text_stream.h"

namespace textlite::io {

/// True for a blank line, or a table's row of empty cells.
inline bool is_padding(std::string_view line) {
  return line.find_first_not_of(" \t,;|") == std::string_view::npos;
}

/// The lines of a TextStream, without their ends (LF, CRLF or CR).
class Lines {
 public:
  Lines(const std::string& path, const std::string& encoding, const std::string* content = nullptr)
      : stream_(path, encoding, content) {}

  /// The line that lies `ahead` past the current one, or null past the end. Valid until it is dropped.
  const std::string* peek(size_t ahead = 0);
  void drop(size_t count = 1);
  /// Drops the current line, which must be there, and returns it.
  std::string take();
  /// Drops blank lines, and returns the first other one.
  const std::string* skip_blank();
  /// Takes all remaining lines, joined by LF.
  std::string rest();

  /// The next hundred lines or so, to tell a file's layout by. They are not checked to be UTF-8 yet. Without
  /// `may_wait`, a pipe gives one, and those that have arrived with it.
  std::vector<std::string_view> sample(bool may_wait);
  /// True if the next line with any text has not arrived yet.
  bool would_wait();

  const std::string& name() const { return stream_.name(); }
  uint64_t number() const { return number_; }
  /// "name, line N", for the line that lies `ahead` past the current one.
  std::string place(size_t ahead = 0) const;

 private:
  /// Whether that line is there, after reading as far as it.
  bool reach(size_t ahead, bool may_wait);
  void split(std::string_view text);
  void end_line();
  void end_carriage_returns();

  TextStream stream_;
  std::string unfinished_line_;
  std::deque<std::string> lines_;
  uint64_t number_ = 1;  // of the current line
  size_t checked_ = 0;   // how many of `lines_` are known to be text
  int carriage_returns_ = 0;
  bool has_ended_ = false;
};

}  // namespace textlite::io

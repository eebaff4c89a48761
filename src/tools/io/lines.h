#pragma once

#include <iconv.h>

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "tools/io/text.h"

namespace textlite::io {

/// The lines of a file or of standard input as UTF-8, without their ends (LF, CRLF or CR).
class Lines {
 public:
  Lines(const std::string& path, const std::string& encoding);
  Lines(const Lines&) = delete;
  Lines& operator=(const Lines&) = delete;
  ~Lines();

  /// The line that lies `ahead` past the current one, or null past the end. Valid until it is dropped.
  const std::string* peek(size_t ahead = 0);
  void drop(size_t count = 1);
  /// Drops blank lines, and returns the first other one.
  const std::string* skip_blank();
  /// Takes all remaining lines, joined by LF.
  std::string rest();

  /// True if the next line with any text has not arrived yet.
  bool would_wait();
  /// True if `peek(ahead)` returns at once.
  bool has_arrived(size_t ahead);

  const std::string& name() const { return name_; }
  /// "name, line N", for the current line.
  std::string place() const;

 private:
  void read_more();
  void decode();
  void split(std::string_view text);
  [[noreturn]] void fail_to_decode(uint64_t line) const;

  std::string name_;
  std::string encoding_;
  int descriptor_ = 0;
  iconv_t converter_ = nullptr;
  std::string undecoded_;
  std::string unfinished_line_;
  std::deque<std::string> lines_;
  uint64_t number_ = 1;  // of the current line
  size_t checked_ = 0;   // how many of `lines_` are known to be text
  bool started_ = false;
  bool ended_ = false;
  bool after_carriage_return_ = false;
};

}  // namespace textlite::io

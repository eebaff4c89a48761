#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace textlite {

/// A file that appears whole or not at all: until `commit`, whatever stands at its path is untouched.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::span<const uint8_t> bytes);
  void write(std::string_view text);
  size_t size() const { return size_; }

  /// Maps what was written so far, so that it can be checked before `commit`.
  Bytes read_back() const;
  void commit();

 private:
  [[noreturn]] void fail_to_write() const;

  std::string path_;
  std::string draft_path_;
  int descriptor_ = -1;
  bool draft_is_named_ = false;
  size_t size_ = 0;
};

void write_file(const std::string& path, std::string_view contents);

}  // namespace textlite

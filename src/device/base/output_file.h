#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#include "device/base/bytes.h"

namespace textlite {

/// A file that appears whole or not at all: until `commit`, whatever stands at its path is untouched.
class OutputFile {
 public:
  /// The draft lies beside `path`. Where that folder is yet to be made, `draft_folder` is one above it.
  explicit OutputFile(std::string path, const std::string& draft_folder = {});
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::span<const uint8_t> bytes);
  void write(std::string_view text);
  const std::string& path() const { return path_; }
  size_t size() const { return size_; }

  /// Maps what was written so far, so that it can be checked before `commit`.
  Bytes read_back() const;
  void commit();

  // The steps of `commit` that need room on the disk, so that several files can all take each in turn.
  /// Slow, and leaves no trace.
  void sync();
  /// Quick. It gives the draft a hidden name or, on Windows, checks that the old file is free.
  void stage();

 private:
  bool link_draft(const std::string& name) const;

  std::string path_;
  std::string draft_path_;
  int descriptor_ = -1;
  bool draft_is_named_ = false;
  bool is_synced_ = false;
  size_t size_ = 0;
};

[[noreturn]] void fail_to_write(const std::string& path, std::error_code cause);

void write_file(const std::string& path, std::string_view contents);

}  // namespace textlite

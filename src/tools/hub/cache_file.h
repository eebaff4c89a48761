#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>

namespace textlite::hub {

void require_written(const std::string& path, const std::error_code& error);

/// A file in the cache, open for appending. It is made if it is not there.
class CacheFile {
 public:
  explicit CacheFile(std::string path);
  CacheFile(const CacheFile&) = delete;
  CacheFile& operator=(const CacheFile&) = delete;
  ~CacheFile();

  /// Takes the lock that Hugging Face's clients take, until the file is closed. False if another has it.
  bool try_lock() const;

  uint64_t size() const;
  void clear() const;
  void append(std::string_view bytes) const;
  void sync() const;

  /// In lower-case hexadecimal, as the hub names a large file.
  std::string sha256() const;

 private:
  void require(bool succeeded) const;

  std::string path_;
  int descriptor_ = -1;
};

}  // namespace textlite::hub

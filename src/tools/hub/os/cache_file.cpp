#include "tools/hub/cache_file.h"

#include <fcntl.h>
#include <sha2.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace textlite::hub {

CacheFile::CacheFile(std::string path)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_CREAT | O_RDWR | O_APPEND | O_CLOEXEC, 0666)) {
  require(descriptor_ >= 0);
}

CacheFile::~CacheFile() { close(descriptor_); }

bool CacheFile::try_lock() const {
  return flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

uint64_t CacheFile::size() const { return lseek(descriptor_, 0, SEEK_END); }
void CacheFile::clear() const { require(ftruncate(descriptor_, 0) == 0); }
void CacheFile::sync() const { require(fsync(descriptor_) == 0); }

void CacheFile::append(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    require(written >= 0);
    bytes.remove_prefix(written);
  }
}

std::string CacheFile::sha256() const {
  char digits[SHA256_DIGEST_STRING_LENGTH] = {};
  SHA256File(path_.c_str(), digits);
  return digits;
}

void CacheFile::require(bool succeeded) const {
  if (!succeeded) require_written(path_, {errno, std::generic_category()});
}

}  // namespace textlite::hub

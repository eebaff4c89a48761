#include "base/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "base/mapped_file.h"

namespace textlite {
namespace {

constexpr mode_t kFileMode = 0666;

std::string descriptor_path(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

/// A file with no name vanishes even if the process is killed. Not every system can make one.
int open_unnamed([[maybe_unused]] const std::string& folder, [[maybe_unused]] mode_t mode) {
#ifdef O_TMPFILE
  if (access("/proc/self/fd", X_OK) == 0) {
    return open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
  }
#endif
  return -1;
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  struct stat status {};
  const bool replaces = stat(path_.c_str(), &status) == 0;
  if (replaces && !S_ISREG(status.st_mode)) {
    fail(ErrorCode::BadInput, "cannot write {}: it is {}; give the name of a file", path_,
         S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
  }
  // A file that is replaced keeps its permissions, and a link to it stays a link.
  if (std::array<char, PATH_MAX> target{}; replaces && realpath(path_.c_str(), target.data()))
    path_ = target.data();
  const mode_t mode = replaces ? status.st_mode & kFileMode : kFileMode;

  static std::atomic<int> drafts = 0;
  const size_t slash = path_.rfind('/');
  const std::string folder = slash == std::string::npos ? "./" : path_.substr(0, slash + 1);
  draft_path_ = fmt::format("{}.textlite-{}-{}.draft", folder, getpid(), drafts++);

  descriptor_ = open_unnamed(folder, mode);
  if (descriptor_ >= 0) return;
  descriptor_ = open(draft_path_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
  if (descriptor_ < 0) fail_to_write();
  draft_is_named_ = true;
}

OutputFile::~OutputFile() {
  close(descriptor_);
  if (draft_is_named_) unlink(draft_path_.c_str());
}

void OutputFile::write(std::span<const uint8_t> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail_to_write();
    bytes = bytes.subspan(written);
    size_ += written;
  }
}

void OutputFile::write(std::string_view text) {
  write({reinterpret_cast<const uint8_t*>(text.data()), text.size()});
}

Bytes OutputFile::read_back() const {
  return map_file(draft_is_named_ ? draft_path_ : descriptor_path(descriptor_));
}

void OutputFile::commit() {
  if (fsync(descriptor_) != 0) fail_to_write();
  if (!draft_is_named_) {
    const std::string source = descriptor_path(descriptor_);
    if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, draft_path_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail_to_write();
    }
    draft_is_named_ = true;
  }
  if (std::rename(draft_path_.c_str(), path_.c_str()) != 0) fail_to_write();
  draft_is_named_ = false;
}

void OutputFile::fail_to_write() const {
  const int cause = errno;
  const bool no_room = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
  fail(ErrorCode::Io, "cannot write {}: {}; {}", path_, std::strerror(cause),
       no_room ? "free some disk space or write to another disk"
               : "choose a folder that exists and that you may write to");
}

void write_file(const std::string& path, std::string_view contents) {
  OutputFile file(path);
  file.write(contents);
  file.commit();
}

}  // namespace textlite

#include "device/base/output_file.h"

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "device/base/error.h"
#include "device/base/mapped_file.h"
#include "device/base/os/posix.h"

namespace textlite {
namespace {

constexpr mode_t kFileMode = 0666;

/// A file with no name vanishes even if the process is killed. Not every system can make one.
int open_unnamed([[maybe_unused]] const std::string& folder, [[maybe_unused]] mode_t mode) {
#ifdef O_TMPFILE
  if (access("/proc/self/fd", X_OK) == 0) {
    return open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
  }
#endif
  return -1;
}

/// Random, since process ids repeat between containers, and a killed one may have left its draft.
std::string draft_name() {
  std::random_device random;
  return fmt::format(".textlite-{:08x}{:08x}.draft", random(), random());
}

[[noreturn]] void fail_with_errno(const std::string& path) {
  fail_to_write(path, {errno, std::generic_category()});
}

}  // namespace

OutputFile::OutputFile(std::string path, const std::string& draft_folder) : path_(std::move(path)) {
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

  const size_t slash = path_.rfind('/');
  const std::string own_folder = slash == std::string::npos ? "./" : path_.substr(0, slash + 1);
  const std::string folder = draft_folder.empty() ? own_folder : draft_folder + '/';
  draft_path_ = folder + draft_name();

  descriptor_ = open_unnamed(folder, mode);
  draft_is_named_ = descriptor_ < 0;
  if (draft_is_named_) descriptor_ = open(draft_path_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
  descriptor_ = posix::past_standard_streams(descriptor_);
  if (descriptor_ < 0) fail_with_errno(path_);
  if (replaces) fchmod(descriptor_, mode);  // which the umask has narrowed
}

OutputFile::~OutputFile() {
  close(descriptor_);
  if (draft_is_named_) unlink(draft_path_.c_str());
}

void OutputFile::write(std::span<const uint8_t> bytes) {
  is_synced_ = false;
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail_with_errno(path_);
    bytes = bytes.subspan(written);
    size_ += written;
  }
}

Bytes OutputFile::read_back() const {
  return map_file_unguarded(draft_is_named_ ? draft_path_ : posix::descriptor_path(descriptor_));
}

void OutputFile::sync() {
  if (!is_synced_ && fsync(descriptor_) != 0) fail_with_errno(path_);
  is_synced_ = true;
}

bool OutputFile::link_draft(const std::string& name) const {
  const std::string source = posix::descriptor_path(descriptor_);
  return linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

void OutputFile::stage() {
  sync();
  if (!draft_is_named_ && !link_draft(draft_path_)) fail_with_errno(path_);
  draft_is_named_ = true;
}

void OutputFile::commit() {
  sync();
  // Only replacing a file takes a second name, which a kill could leave behind.
  if (!draft_is_named_) {
    if (link_draft(path_)) return;
    if (errno != EEXIST) fail_with_errno(path_);
  }
  stage();
  if (std::rename(draft_path_.c_str(), path_.c_str()) != 0) fail_with_errno(path_);
  draft_is_named_ = false;
}

}  // namespace textlite

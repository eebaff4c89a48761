#include "tools/hub/download.h"

#include <fcntl.h>
#include <sha2.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <system_error>
#include <utility>

#include "device/base/error.h"
#include "device/base/mapped_file.h"
#include "device/base/output_file.h"

namespace textlite::hub {
namespace {

namespace fs = std::filesystem;

constexpr size_t kSha256Digits = 64;

void require_written(const fs::path& path, const std::error_code& error) {
  if (!error) return;
  fail(ErrorCode::Io, "cannot write {}: {}; free some disk space, or set HF_HOME to another folder",
       path.string(), error.message());
}

/// A file in the cache, open for appending.
class CacheFile {
 public:
  explicit CacheFile(fs::path path)
      : path_(std::move(path)),
        descriptor_(open(path_.c_str(), O_CREAT | O_RDWR | O_APPEND | O_CLOEXEC, 0666)) {
    require(descriptor_ >= 0);
  }
  CacheFile(const CacheFile&) = delete;
  CacheFile& operator=(const CacheFile&) = delete;
  ~CacheFile() { close(descriptor_); }

  void lock(const std::string& name, Reporter& reporter) const {
    const auto is_taken = [&] { return flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; };
    if (!is_taken()) return;
    reporter.note(fmt::format("waiting for another process that is downloading {}", name));
    while (is_taken()) interruptible_sleep(std::chrono::milliseconds(50), reporter);
  }

  uint64_t size() const { return lseek(descriptor_, 0, SEEK_END); }
  void clear() const { require(ftruncate(descriptor_, 0) == 0); }

  void append(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
      require(written >= 0);
      bytes.remove_prefix(written);
    }
  }

  void move_to(const fs::path& path) const {
    require(fsync(descriptor_) == 0 && rename(path_.c_str(), path.c_str()) == 0);
  }

 private:
  void require(bool succeeded) const {
    if (!succeeded) require_written(path_, {errno, std::generic_category()});
  }

  fs::path path_;
  int descriptor_;
};

void fetch_whole(HttpClient& client, const RemoteFile& file, const CacheFile& part, long timeout_seconds,
                 Reporter& reporter) {
  if (part.size() > file.size.value_or(0)) part.clear();
  uint64_t furthest = part.size();
  const std::string step = "downloading " + file.name;
  for (int failures = 0; part.size() != file.size;) {
    bool first_piece = true;
    const auto append = [&](const Response& answer, std::string_view piece) {
      if (std::exchange(first_piece, false) && answer.status != 206) part.clear();
      part.append(piece);
      if (part.size() > file.size.value_or(UINT64_MAX)) {
        fail(ErrorCode::Io, "the hub sent more of {} than it announced; try again later", file.name);
      }
      reporter.progress(step, part.size(), file.size.value_or(0));
    };
    Response response = client.get(file.url, part.size(), timeout_seconds, append);
    if (response.failure.empty() && response.status / 100 == 2) {
      if (part.size() == file.size.value_or(part.size())) return;
      response.failure = "the connection closed early";
    }
    failures = part.size() > furthest ? 1 : failures + 1;
    furthest = std::max(furthest, part.size());
    if (!wait_to_retry(failures, response, reporter)) {
      fail(ErrorCode::Io, "the download of {} was cut after {} bytes ({}); check the network and try again",
           file.name, furthest, response.cause());
    }
  }
}

/// In lower-case hexadecimal, as the hub names a large file.
std::string sha256_of_file(const std::string& path) {
  char digits[SHA256_DIGEST_STRING_LENGTH] = {};
  SHA256File(path.c_str(), digits);
  return digits;
}

void fetch_blob(HttpClient& client, const RemoteFile& file, const fs::path& path, long timeout_seconds,
                Reporter& reporter) {
  const std::string part_path = path.string() + ".incomplete";
  const CacheFile part(part_path);
  const auto fetch_intact = [&] {
    fetch_whole(client, file, part, timeout_seconds, reporter);
    const bool intact = file.etag.size() != kSha256Digits || sha256_of_file(part_path) == file.etag;
    if (!intact) part.clear();
    return intact;
  };
  try {
    // What a killed process left may be what is damaged, which earns a second try.
    const bool inherited = part.size() > 0;
    if (!fetch_intact() && !(inherited && fetch_intact()))
      fail(ErrorCode::Io, "the download of {} does not match its checksum; try again", file.name);
    part.move_to(path);
  } catch (...) {
    unlink(part_path.c_str());
    throw;
  }
}

bool link_to_blob(const CachePaths& paths) {
  const fs::path folder = paths.link.parent_path().lexically_normal();
  std::error_code error;
  fs::remove(paths.link, error);  // it may dangle
  fs::create_symlink(paths.blob.lexically_normal().lexically_relative(folder), paths.link, error);
  // Hugging Face's clients may link outside the lock, so one of them may have been quicker.
  return !error || error == std::errc::file_exists;
}

}  // namespace

void download(HttpClient& client, const RemoteFile& file, const CachePaths& paths,
              const HubSettings& settings, Reporter& reporter) {
  std::error_code error;
  for (const fs::path& path : {paths.blob, paths.link, paths.lock}) {
    fs::create_directories(path.parent_path(), error);
    require_written(path, error);
  }
  // The lock covers the link too, or one process could replace the link just as another opens it.
  const CacheFile lock(paths.lock);
  lock.lock(file.name, reporter);
  if (fs::exists(paths.link, error)) return;
  const bool is_new = !fs::exists(paths.blob, error);
  if (is_new) fetch_blob(client, file, paths.blob, settings.download_timeout_seconds, reporter);
  if (settings.uses_symlinks && link_to_blob(paths)) return;

  // Without symbolic links the snapshot holds the bytes. An older blob stays, for those that point to it.
  if (!is_new) return write_file(paths.link.string(), map_file(paths.blob.string()).text());
  fs::rename(paths.blob, paths.link, error);
  require_written(paths.link, error);
}

}  // namespace textlite::hub

#include "tools/hub/download.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <thread>
#include <utility>
#include <vector>

#include "device/base/error.h"

namespace textlite::hub {
namespace {

constexpr size_t kSha256Digits = 64;
constexpr long kFirstRetryMilliseconds = 250;
constexpr long kMaxRetrySeconds = 60;
constexpr long kNapMilliseconds = 50;

/// Waits are made of naps, so that they can be stopped.
void nap(Reporter& reporter) {
  std::this_thread::sleep_for(std::chrono::milliseconds(kNapMilliseconds));
  reporter.poll();
}

[[noreturn]] void fail_to_write(const std::string& path) {
  fail(ErrorCode::Io, "cannot write {}: {}; free some disk space, or set HF_HOME to another folder", path,
       std::strerror(errno));
}

/// A file in the cache, open for reading and appending.
class CacheFile {
 public:
  explicit CacheFile(std::string path)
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
    while (is_taken()) nap(reporter);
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

  std::string sha256() const {
    const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    EVP_DigestInit(context.get(), EVP_sha256());
    std::vector<char> buffer(1 << 20);
    ssize_t count = 0;
    for (off_t at = 0; (count = pread(descriptor_, buffer.data(), buffer.size(), at)) > 0; at += count) {
      EVP_DigestUpdate(context.get(), buffer.data(), count);
    }
    std::array<unsigned char, kSha256Digits / 2> digest{};
    EVP_DigestFinal(context.get(), digest.data(), nullptr);
    std::string digits;
    for (const unsigned char byte : digest) digits += fmt::format("{:02x}", byte);
    return digits;
  }

  void move_to(const std::string& path) const {
    require(fsync(descriptor_) == 0 && rename(path_.c_str(), path.c_str()) == 0);
  }

 private:
  void require(bool succeeded) const {
    if (!succeeded) fail_to_write(path_);
  }

  std::string path_;
  int descriptor_;
};

Response fetch_rest(HttpClient& client, const RemoteFile& file, const CacheFile& part, long timeout_seconds,
                    Reporter& reporter) {
  const std::string step = "downloading " + file.name;
  bool first_piece = true;
  return client.get(
      file.url, part.size(), timeout_seconds, [&](const Response& answer, std::string_view piece) {
        if (std::exchange(first_piece, false) && answer.status != 206) part.clear();
        part.append(piece);
        if (part.size() > file.size.value_or(UINT64_MAX)) {
          fail(ErrorCode::Io, "the hub sent more of {} than it announced; try again later", file.name);
        }
        reporter.progress(step, part.size(), file.size.value_or(0));
      });
}

void fetch_whole(HttpClient& client, const RemoteFile& file, const CacheFile& part, long timeout_seconds,
                 Reporter& reporter) {
  if (part.size() > file.size.value_or(0)) part.clear();
  uint64_t furthest = part.size();
  for (int failures = 0; part.size() != file.size;) {
    Response response = fetch_rest(client, file, part, timeout_seconds, reporter);
    if (response.failure.empty() && response.status / 100 == 2) {
      if (part.size() == file.size.value_or(part.size())) return;
      response.failure = "the connection closed early";
    }
    failures = part.size() > furthest ? 1 : failures + 1;
    furthest = std::max(furthest, part.size());
    if (!response.is_transient() || failures == kAttempts) {
      fail(ErrorCode::Io, "the download of {} was cut after {} bytes ({}); check the network and try again",
           file.name, furthest, response.cause());
    }
    wait_to_retry(failures, response, reporter);
  }
}

void fetch_blob(HttpClient& client, const RemoteFile& file, const std::string& path, long timeout_seconds,
                Reporter& reporter) {
  const std::string part_path = path + ".incomplete";
  const CacheFile part(part_path);
  const auto is_intact = [&] { return file.etag.size() != kSha256Digits || part.sha256() == file.etag; };
  try {
    const bool inherited = part.size() > 0;
    fetch_whole(client, file, part, timeout_seconds, reporter);
    bool intact = is_intact();
    if (!intact && inherited) {
      part.clear();
      fetch_whole(client, file, part, timeout_seconds, reporter);
      intact = is_intact();
    }
    if (!intact) fail(ErrorCode::Io, "the download of {} does not match its checksum; try again", file.name);
    part.move_to(path);
  } catch (...) {
    unlink(part_path.c_str());
    throw;
  }
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

void link_to_blob(const CachePaths& paths) {
  const auto folder = std::filesystem::path(paths.link).parent_path().lexically_normal();
  const auto target = std::filesystem::path(paths.blob).lexically_normal().lexically_relative(folder);
  unlink(paths.link.c_str());  // it may dangle
  // Hugging Face's clients link outside the lock, so one of them may have been quicker.
  if (symlink(target.c_str(), paths.link.c_str()) != 0 && errno != EEXIST) fail_to_write(paths.link);
}

}  // namespace

void wait_to_retry(int failures, const Response& response, Reporter& reporter) {
  const long asked = std::strtol(response.header("retry-after").c_str(), nullptr, 10);
  const long milliseconds =
      std::max(kFirstRetryMilliseconds << (failures - 1), std::clamp(asked, 0L, kMaxRetrySeconds) * 1000);
  for (long slept = 0; slept < milliseconds; slept += kNapMilliseconds) nap(reporter);
}

void download(HttpClient& client, const RemoteFile& file, const CachePaths& paths, long timeout_seconds,
              Reporter& reporter) {
  // The lock covers the link too, or one process could replace the link just as another opens it.
  const CacheFile lock(paths.lock);
  lock.lock(file.name, reporter);
  if (!exists(paths.blob)) fetch_blob(client, file, paths.blob, timeout_seconds, reporter);
  if (!exists(paths.link)) link_to_blob(paths);
}

}  // namespace textlite::hub

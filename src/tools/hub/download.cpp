#include "tools/hub/download.h"

#include <algorithm>
#include <chrono>
#include <system_error>
#include <utility>

#include "device/base/error.h"
#include "device/base/mapped_file.h"
#include "device/base/output_file.h"
#include "tools/hub/cache_file.h"
#include "tools/io/file_system.h"
#include "tools/io/paths.h"

namespace textlite::hub {
namespace {

constexpr size_t kSha256Digits = 64;

void wait_for_lock(const CacheFile& lock, const std::string& name, Reporter& reporter) {
  if (lock.try_lock()) return;
  reporter.note(fmt::format("waiting for another process that is downloading {}", name));
  while (!lock.try_lock()) interruptible_sleep(std::chrono::milliseconds(50), reporter);
}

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

void fetch_intact(HttpClient& client, const RemoteFile& file, const CacheFile& part, long timeout_seconds,
                  Reporter& reporter) {
  // What a killed process left may be what is damaged, which earns a second try.
  for (int tries = part.size() > 0 ? 2 : 1; tries > 0; --tries) {
    fetch_whole(client, file, part, timeout_seconds, reporter);
    if (file.etag.size() != kSha256Digits || part.sha256() == file.etag) return part.sync();
    part.clear();
  }
  fail(ErrorCode::Io, "the download of {} does not match its checksum; try again", file.name);
}

void fetch_blob(HttpClient& client, const RemoteFile& file, const std::string& path, long timeout_seconds,
                Reporter& reporter) {
  const std::string part = path + ".incomplete";
  try {
    // Windows moves and removes only a file that is closed.
    fetch_intact(client, file, CacheFile(part), timeout_seconds, reporter);
    require_written(part, io::move_file(part, path));
  } catch (...) {
    io::remove_path(part);
    throw;
  }
}

bool link_to_blob(const std::string& blob, const std::string& link) {
  io::remove_path(link);  // it may dangle
  // Hugging Face's clients may link outside the lock, so one of them may have been quicker.
  return io::make_link(blob, link) || io::is_file(link);
}

}  // namespace

void require_written(const std::string& path, const std::error_code& error) {
  if (!error) return;
  fail(ErrorCode::Io, "cannot write {}: {}; free some disk space, or set HF_HOME to another folder", path,
       error.message());
}

void download(HttpClient& client, const RemoteFile& file, const CachePaths& paths,
              const HubSettings& settings, Reporter& reporter) {
  for (const std::string& path : {paths.blob, paths.link, paths.lock})
    require_written(path, io::make_folders(io::folder_of(path)));
  // The lock covers the link too, or one process could replace the link just as another opens it.
  const CacheFile lock(paths.lock);
  wait_for_lock(lock, file.name, reporter);
  if (io::is_file(paths.link)) return;
  const bool is_new = !io::is_file(paths.blob);
  if (is_new) fetch_blob(client, file, paths.blob, settings.download_timeout_seconds, reporter);
  if (settings.uses_symlinks && link_to_blob(paths.blob, paths.link)) return;

  // Without symbolic links the snapshot holds the bytes. An older blob stays, for those that point to it.
  if (!is_new) return write_file(paths.link, map_file(paths.blob).text());
  require_written(paths.link, io::move_file(paths.blob, paths.link));
}

}  // namespace textlite::hub

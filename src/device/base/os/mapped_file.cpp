#include "device/base/mapped_file.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "device/base/error.h"
#include "device/base/os.h"
#include "device/base/os/posix.h"
#include "device/base/sizes.h"

namespace textlite {
namespace {

/// Up to here a copy takes about a millisecond, and spares the app a descriptor and a thread.
constexpr size_t kAlwaysCopiedBytes = size_t{2} << 20;

enum class Guarded { No, Yes };

bool has_changed(int descriptor, const struct stat& before) {
  struct stat now {};
  if (fstat(descriptor, &now) != 0 || now.st_size != before.st_size) return true;
#ifdef __APPLE__
  return now.st_mtime != before.st_mtime || now.st_mtimespec.tv_nsec != before.st_mtimespec.tv_nsec;
#else
  return now.st_mtime != before.st_mtime || now.st_mtim.tv_nsec != before.st_mtim.tv_nsec;
#endif
}

[[noreturn]] void fail_as_changed(std::string_view name) {
  fail(ErrorCode::Io, "{} changed while it was being read; try again when it is whole", name);
}

Bytes copy_range(int descriptor, uint64_t offset, size_t length, std::string_view name) {
  const std::shared_ptr<uint8_t> copy = allocate_large_pages(length);
  if (!copy) fail(ErrorCode::TooLarge, "there is no memory for the {} MB of {}", length >> 20, name);
  for (size_t done = 0; done < length;) {
    const size_t wanted = std::min(length - done, size_t{1} << 30);  // some systems refuse more
    const ssize_t count = pread(descriptor, copy.get() + done, wanted, static_cast<off_t>(offset + done));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail(ErrorCode::Io, "cannot read {}: {}", name, std::strerror(errno));
    if (count == 0) fail_as_changed(name);
    done += count;
  }
  return {{copy.get(), length}, copy};
}

Bytes hold_range(int descriptor, const struct stat& status, uint64_t offset, uint64_t length,
                 std::string_view name, Guarded guarded) {
  if (length == 0) return {};
  const size_t size = in_context(name, [&] { return checked_size(length); });
  Bytes bytes = size > kAlwaysCopiedBytes ? posix::map_pages(descriptor, offset, size) : Bytes();
  if (!bytes.empty() && guarded == Guarded::Yes) bytes = posix::guard_mapping(bytes, descriptor, status);
  if (bytes.empty()) bytes = copy_range(descriptor, offset, size, name);
  if (has_changed(descriptor, status)) fail_as_changed(name);
  return bytes;
}

Bytes hold_file(const std::string& path, Guarded guarded) {
  // O_NONBLOCK: opening a pipe by mistake must not hang.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) fail(ErrorCode::Io, "cannot open {}: {}; check the path", path, std::strerror(errno));
  const std::shared_ptr<void> closer(nullptr, [descriptor](void*) { close(descriptor); });

  struct stat status {};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
    fail(ErrorCode::BadInput, "{} is {}; give the path of a file", path,
         S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
  }
  return hold_range(descriptor, status, 0, status.st_size, path, guarded);
}

}  // namespace

Bytes map_file(const std::string& path) { return hold_file(path, Guarded::Yes); }
Bytes map_file_unguarded(const std::string& path) { return hold_file(path, Guarded::No); }

Bytes map_descriptor(int descriptor, uint64_t offset, std::optional<uint64_t> length) {
  const std::string name = fmt::format("descriptor {}", descriptor);
  struct stat status {};
  if (fstat(descriptor, &status) != 0) fail(ErrorCode::Io, "cannot read {}: {}", name, std::strerror(errno));
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorCode::BadInput, "{} is not a regular file; read it, and load from memory", name);
  }
  const auto size = static_cast<uint64_t>(status.st_size);
  if (offset > size || length.value_or(0) > size - offset) {
    fail(ErrorCode::BadInput, "{} has {} bytes, too few for {} at offset {}", name, size, length.value_or(0),
         offset);
  }
  return hold_range(descriptor, status, offset, length.value_or(size - offset), name, Guarded::Yes);
}

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

}  // namespace textlite

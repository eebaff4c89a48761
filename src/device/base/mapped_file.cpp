#include "device/base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "device/base/error.h"

namespace textlite {
namespace {

Bytes map_range(int descriptor, uint64_t offset, size_t length, std::string_view name) {
  if (length == 0) return {};
  const size_t lead = offset % static_cast<size_t>(sysconf(_SC_PAGESIZE));  // a mapping starts on a page
  const size_t size = lead + length;
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, static_cast<off_t>(offset - lead));
  if (address == MAP_FAILED) fail(ErrorCode::Io, "cannot map {}: {}", name, std::strerror(errno));
  std::shared_ptr<void> mapping(address, [size](void* start) { munmap(start, size); });
  return {{static_cast<const uint8_t*>(address) + lead, length}, std::move(mapping), /*file_backed=*/true};
}

}  // namespace

Bytes map_file(const std::string& path) {
  // O_NONBLOCK: opening a pipe by mistake must not hang.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) fail(ErrorCode::Io, "cannot open {}: {}; check the path", path, std::strerror(errno));
  const std::shared_ptr<void> closer(nullptr, [descriptor](void*) { close(descriptor); });

  struct stat status {};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
    fail(ErrorCode::BadInput, "{} is {}; give the path of a file", path,
         S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
  }
  return map_range(descriptor, 0, status.st_size, path);
}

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
  return map_range(descriptor, offset, length.value_or(size - offset), name);
}

}  // namespace textlite

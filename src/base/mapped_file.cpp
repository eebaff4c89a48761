#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/error.h"

namespace textlite {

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
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return {};

  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (address == MAP_FAILED) fail(ErrorCode::Io, "cannot map {}: {}", path, std::strerror(errno));
  std::shared_ptr<void> mapping(address, [size](void* start) { munmap(start, size); });
  return {{static_cast<const uint8_t*>(address), size}, std::move(mapping), /*file_backed=*/true};
}

}  // namespace textlite

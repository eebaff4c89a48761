#pragma once

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <string>

#include "device/base/bytes.h"

/// What the files of this folder share.
namespace textlite::posix {

/// Linux's name for an open file, even one that has no other.
inline std::string descriptor_path(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

/// Where a standard stream was closed, a file could take its number, and be read or written in its place.
inline int past_standard_streams(int descriptor) {
  if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
  const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(descriptor);
  return moved;
}

/// Read-only pages that start with the one that holds `offset`, and follow every change to the file.
/// The result is the range asked for, or is empty where it cannot be mapped.
Bytes map_pages(int descriptor, uint64_t offset, size_t length);

/// The whole pages that hold these bytes.
std::span<uint8_t> pages_of(std::span<const uint8_t> bytes);

/// A mapping of a file with this status, made safe from those who write to the file. Empty where it cannot
/// be.
Bytes guard_mapping(const Bytes& mapping, int descriptor, const struct stat& status);

}  // namespace textlite::posix

#pragma once

#include <optional>
#include <string>

#include "device/base/bytes.h"

namespace textlite {

/// The bytes of a regular file, which stay as they are even if the file is then overwritten or cut.
/// They are mapped where the system can promise that, and copied into memory elsewhere.
Bytes map_file(const std::string& path);

/// Never copies a large file, and so follows every change to it. For a glance, or for a file of our own
/// making.
Bytes map_file_unguarded(const std::string& path);

/// Like `map_file`, for a part of an open file; without a `length`, all from `offset` on. The descriptor
/// stays the caller's.
Bytes map_descriptor(int descriptor, uint64_t offset, std::optional<uint64_t> length);

bool path_exists(const std::string& path);

}  // namespace textlite

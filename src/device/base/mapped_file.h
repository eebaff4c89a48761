#pragma once

#include <optional>
#include <string>

#include "device/base/bytes.h"

namespace textlite {

/// Maps a regular file read-only. The mapping lasts as long as any slice of the result.
Bytes map_file(const std::string& path);

/// The same for a part of an open file; without a `length`, all from `offset` on. The descriptor stays the
/// caller's.
Bytes map_descriptor(int descriptor, uint64_t offset, std::optional<uint64_t> length);

}  // namespace textlite

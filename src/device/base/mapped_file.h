#pragma once

#include <optional>
#include <string>

#include "device/base/bytes.h"

namespace textlite {

/// The bytes of a regular file, which stay as they are even if the file is then overwritten or cut.
/// They are mapped where the system can promise that, and copied into memory elsewhere.
Bytes map_file(const std::string& path);

/// The same for a part of an open file; without a `length`, all from `offset` on. The descriptor stays the
/// caller's.
Bytes map_descriptor(int descriptor, uint64_t offset, std::optional<uint64_t> length);

bool path_exists(const std::string& path);

}  // namespace textlite

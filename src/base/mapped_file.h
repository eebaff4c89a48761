#pragma once

#include <string>

#include "base/bytes.h"

namespace textlite {

/// Maps a regular file read-only. The mapping lasts as long as any slice of the result.
Bytes map_file(const std::string& path);

}  // namespace textlite

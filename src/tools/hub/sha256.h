#pragma once

#include <string>
#include <string_view>

namespace textlite::hub {

/// In lower-case hexadecimal, as the hub names a large file.
std::string sha256(std::string_view bytes);

}  // namespace textlite::hub

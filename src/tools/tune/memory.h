#pragma once

#include <cstdint>
#include <optional>

namespace textlite::tune {

/// The machine's memory, or its container's limit if that is less. Nothing where the system does not say.
std::optional<uint64_t> memory_limit();

}  // namespace textlite::tune

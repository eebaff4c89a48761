#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace textlite::c_api {

/// What `textlite_convert_offsets` does, for valid UTF-8.
void convert_offsets(std::string_view text, int32_t from_unit, int32_t to_unit, std::span<size_t> offsets);

}  // namespace textlite::c_api

#pragma once

#include <string_view>

namespace textlite::quantize {

enum class Mode { None, Fp16, Int8Dynamic, Int8, Int8x16, Int4, Auto };

/// As `--quantize` spells it; "float32" for None.
std::string_view name_of(Mode mode);

/// Throws ErrorCode::Usage, listing the modes.
Mode parse_mode(std::string_view name);

/// Whether activations are integers too, with ranges from calibration.
inline bool is_static(Mode mode) { return mode == Mode::Int8 || mode == Mode::Int8x16; }

inline bool uses_calibration(Mode mode) {
  return is_static(mode) || mode == Mode::Int4 || mode == Mode::Auto;
}

}  // namespace textlite::quantize

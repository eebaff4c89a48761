#pragma once

#include <functional>
#include <string>

namespace textlite::io {

/// Moves the whole characters of `input` to `text`, as UTF-8. What cannot be converted, and all of `input`
/// after it, becomes a line of invalid UTF-8.
using Transcoder = std::function<void(std::string& input, std::string& text)>;

/// Throws if the system does not know the encoding.
Transcoder transcoder_from(const std::string& encoding);

}  // namespace textlite::io

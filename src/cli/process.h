#pragma once

#include <cstdint>
#include <cstdio>
#include <string_view>

/// What the program asks of the system about itself and its standard streams.
namespace textlite::cli {

/// Afterwards bytes pass through the streams unchanged, and a closed pipe or a file size limit comes back as
/// an error, so that drafts get cleaned up.
void prepare_process();

/// Whether standard error is a terminal that takes ANSI escapes.
bool error_is_terminal();

// For stdout and stderr. The text is whole UTF-8 characters. On failure they return false, and set errno.
bool write_stream(std::FILE* stream, std::string_view text);
bool flush_stream(std::FILE* stream);

uint64_t peak_resident_bytes();

}  // namespace textlite::cli

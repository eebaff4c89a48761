#pragma once

#include <vector>

#include "device/graph/model_file.h"

/// The zip of uncompressed files that follows a model. It is read in place, which zip libraries cannot do,
/// and which keeps them out of the device library.
namespace textlite {

namespace zip {

inline constexpr uint32_t kEntryMark = 0x04034B50;
inline constexpr uint32_t kDirectoryMark = 0x02014B50;
inline constexpr uint32_t kEndMark = 0x06054B50;

// The sizes of the three records, without the names and comments that follow them.
inline constexpr size_t kEntrySize = 30;
inline constexpr size_t kDirectorySize = 46;
inline constexpr size_t kEndSize = 22;

uint32_t checksum(std::span<const uint8_t> bytes);

}  // namespace zip

/// The entries of the zip at the end of `file`, as views. None if the file does not end as a zip does.
/// Throws if the zip is damaged or compressed.
std::vector<NamedBytes> read_stored_zip(const Bytes& file);

}  // namespace textlite

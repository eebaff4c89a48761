#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace textlite::fuzz {

/// Changes the first `size` bytes of `room` in a way that keeps their structure, and returns the new size.
/// Inserting a byte spoils every offset of a flatbuffer, and most changes to JSON spoil its syntax, so blind
/// changes seldom get past the first check. Returns 0 where the caller should make a blind change after all.
size_t mutate_in_form(std::span<uint8_t> room, size_t size, uint32_t seed);

}  // namespace textlite::fuzz

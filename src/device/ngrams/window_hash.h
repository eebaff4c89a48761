#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace textlite::ngrams {

inline constexpr size_t kLongestWindow = 8;
/// The zeros that must follow the codes.
inline constexpr size_t kCodePadding = 3 * kLongestWindow;

/// The hash of an n-gram that builtin operators can compute:
///
///     ids[i] = (codes[i] * factors[0] + codes[i + 1] * factors[1] + ...) mod size
///
/// There are at most `kLongestWindow` factors, and the sum must stay under 2^31. `size` is positive.
void hash_windows(const uint16_t* codes, size_t count, std::span<const uint16_t> factors, int32_t size,
                  int32_t* ids);

}  // namespace textlite::ngrams

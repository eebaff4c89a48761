#pragma once

#include <cstdint>

namespace textlite::kernels {

inline constexpr uint64_t kMurmurMultiplier = 0xc6a4a7935bd1e995;
inline constexpr int kMurmurShift = 47;

/// ids[i] = 1 + MurmurHash64A(`length` bytes from bytes[i]) mod buckets
struct ShortHashes {
  static constexpr int32_t kMaxLength = 7;
  static constexpr uint64_t kMaxBuckets = 1 << 20;

  /// Readable for 8 bytes past the last window.
  const char* bytes;
  int32_t windows;
  int32_t length;
  uint64_t seed;
  uint64_t buckets;
};

/// Hashes as many of the first windows as the processor can do several at a time, and returns that number.
/// It may be none: the caller's scalar loop does the rest.
int32_t hash_some_windows(const ShortHashes& job, int32_t* ids);
int32_t avx512_hash_windows(const ShortHashes& job, int32_t* ids);

}  // namespace textlite::kernels

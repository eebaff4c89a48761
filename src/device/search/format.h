#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

// The layout of an index file, which docs/reference/index-format.md specifies.

namespace textlite::search {

inline constexpr std::string_view kIndexMagic = "textlite index\n";
inline constexpr uint8_t kIndexVersion = 1;
/// The magic, the version's byte, and zeros up to a cache line.
inline constexpr size_t kIndexHeaderBytes = 64;
inline constexpr size_t kSectionAlignment = 8;
inline constexpr size_t kTermsInBlock = 16;
inline constexpr size_t kChecksumBlockBytes = 1 << 16;

inline constexpr uint32_t kMaxPassages = INT32_MAX;
inline constexpr uint32_t kMaxDimensions = 1 << 16;

/// In the order of the file.
enum class IndexSection {
  Vectors,
  Records,
  RecordOffsets,
  FirstPassages,
  IdOrder,
  Scales,
  PassageEnds,
  PassageLengths,
  Terms,
  TermBlocks,
  Centre,
  ModelName,
  QueryPrompt,
  DocumentPrompt,
  Count,
};

/// The end of the file. It comes last so that the file can be written in one pass.
struct IndexTrailer {
  struct Extent {
    uint64_t offset;
    uint64_t size;
  };

  std::array<Extent, static_cast<size_t>(IndexSection::Count)> sections;
  uint64_t model_fingerprint;
  uint64_t total_words;
  uint32_t passage_tokens;
  uint32_t analysis;
  uint32_t languages;
  uint16_t chosen_language;
  uint16_t usual_language;
  /// Of every byte before it.
  uint64_t checksum;
};
static_assert(sizeof(IndexTrailer) == 264);

/// MurmurHash64A.
uint64_t hash_bytes(std::string_view bytes, uint64_t seed = 0);
/// Hashes block after block, each seeded with the hash of the one before.
uint64_t checksum_of(std::string_view bytes);

template <typename T>
std::string_view bytes_of_values(const T* values, size_t count) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

void check_passage_count(uint64_t count);
[[noreturn]] void fail_as_damaged_index(std::string_view fault);

void append_varint(std::string& bytes, uint64_t value);

/// These remove what they read from the start of `bytes`, and throw if it is not there.
std::string_view take_bytes(std::string_view& bytes, uint64_t count);
inline uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes[0]);
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  fail_as_damaged_index("a number has no end");
}

}  // namespace textlite::search

#include "device/search/format.h"

#include <cstring>

#include "device/base/error.h"
#include "device/kernels/ngram_kernels.h"

namespace textlite::search {

uint64_t hash_bytes(std::string_view bytes, uint64_t seed) {
  using kernels::kMurmurMultiplier;
  const auto mix = [](uint64_t value) { return value ^ (value >> kernels::kMurmurShift); };
  uint64_t hash = seed ^ (bytes.size() * kMurmurMultiplier);
  uint64_t word = 0;
  for (; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    hash = (hash ^ (mix(word * kMurmurMultiplier) * kMurmurMultiplier)) * kMurmurMultiplier;
  }
  if (!bytes.empty()) {
    word = 0;
    std::memcpy(&word, bytes.data(), bytes.size());
    hash = (hash ^ word) * kMurmurMultiplier;
  }
  return mix(mix(hash) * kMurmurMultiplier);
}

uint64_t checksum_of(std::string_view bytes) {
  uint64_t hash = 0;
  for (size_t start = 0; start < bytes.size(); start += kChecksumBlockBytes)
    hash = hash_bytes(bytes.substr(start, kChecksumBlockBytes), hash);
  return hash;
}

void check_passage_count(uint64_t count) {
  if (count > kMaxPassages)
    fail(ErrorCode::TooLarge, "an index holds at most {} passages; make several", kMaxPassages);
}

void fail_as_damaged_index(std::string_view fault) {
  fail(ErrorCode::Damaged, "the index is damaged ({}); copy it again, or build it anew", fault);
}

void append_varint(std::string& bytes, uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

std::string_view take_bytes(std::string_view& bytes, uint64_t count) {
  if (count > bytes.size()) fail_as_damaged_index("a part runs past its end");
  const std::string_view taken = bytes.substr(0, static_cast<size_t>(count));
  bytes.remove_prefix(taken.size());
  return taken;
}

}  // namespace textlite::search

#include "device/tokenize/vocabulary.h"

#include <algorithm>
#include <bit>

#include "device/base/error.h"

namespace textlite::tokenize {
namespace {

constexpr size_t kMostProbes = 256;
constexpr size_t kNoSlot = SIZE_MAX;

// The slot that holds this pair, or the empty one where it belongs.
size_t find_merge_slot(std::span<const uint32_t> slots, std::span<const int32_t> merges, int32_t left,
                       int32_t right) {
  const uint64_t pair = (uint64_t{static_cast<uint32_t>(left)} << 32) | static_cast<uint32_t>(right);
  const size_t start = (pair * 0x9E3779B97F4A7C15ULL) >> 32;
  for (size_t probe = 0; probe < std::min(kMostProbes, slots.size()); ++probe) {
    const size_t slot = (start + probe) & (slots.size() - 1);
    if (slots[slot] == 0) return slot;
    const uint64_t merge = 3 * uint64_t{slots[slot] - 1};
    if (merge + 2 < merges.size() && merges[merge] == left && merges[merge + 1] == right) return slot;
  }
  return kNoSlot;
}

std::vector<uint32_t> build_merge_slots(std::span<const int32_t> merges) {
  const size_t count = merges.size() / 3;
  std::vector<uint32_t> slots(count == 0 ? 0 : std::bit_ceil(2 * count));
  for (size_t rank = 0; rank < count; ++rank) {
    const size_t slot = find_merge_slot(slots, merges, merges[3 * rank], merges[3 * rank + 1]);
    if (slot == kNoSlot) fail(ErrorCode::TooLarge, "the tokenizer's merges collide too often to be indexed");
    slots[slot] = rank + 1;
  }
  return slots;
}

}  // namespace

std::string_view Vocabulary::spelling(int32_t symbol) const {
  if (symbol < 0 || symbol >= spelling_ends.size()) return {};
  const size_t begin = symbol == 0 ? 0 : spelling_ends[symbol - 1];
  const size_t end = spelling_ends[symbol];
  return begin < end && end <= spellings.size() ? spellings.substr(begin, end - begin) : std::string_view();
}

Vocabulary::Merge Vocabulary::find_merge(int32_t left, int32_t right) const {
  const size_t slot = find_merge_slot(merge_slots, merges, left, right);
  if (slot == kNoSlot || merge_slots[slot] == 0) return {};
  const uint32_t rank = merge_slots[slot] - 1;
  return {rank, merges[3 * size_t{rank} + 2]};
}

VocabularyIndex build_index(const Vocabulary& vocabulary, std::span<const int32_t> reserved_ids) {
  std::vector<TrieKey> keys;
  keys.reserve(vocabulary.spelling_ends.size());
  for (int32_t symbol = 0; symbol < vocabulary.spelling_ends.size(); ++symbol) {
    keys.push_back({vocabulary.spelling(symbol), symbol});
  }
  for (const int32_t id : reserved_ids) keys[id].text = {};

  VocabularyIndex index{build_trie(std::move(keys)), build_merge_slots(vocabulary.merges)};
  for (size_t id = 0; id < vocabulary.scores.size(); ++id) {
    index.lowest_score = id == 0 ? vocabulary.scores[0] : std::min(index.lowest_score, vocabulary.scores[id]);
  }
  return index;
}

}  // namespace textlite::tokenize

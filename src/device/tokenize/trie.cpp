#include "device/tokenize/trie.h"

#include <algorithm>
#include <bit>

namespace textlite::tokenize {

class TrieBuilder {
 public:
  /// The keys are sorted and distinct.
  std::vector<uint32_t> build(std::span<const TrieKey> keys) {
    add_block();
    occupy(0);
    base_is_taken_[0] = true;
    if (!keys.empty()) waiting_.push_back({0, 0, keys});
    while (!waiting_.empty()) {
      const Subtree subtree = waiting_.back();
      waiting_.pop_back();
      place(subtree);
    }
    return std::move(units_);
  }

 private:
  static constexpr uint32_t kBlock = 256;
  static constexpr size_t kSearchedWords = 64;  // of `free_`: looking further back saves little space

  struct Subtree {
    uint32_t position;
    size_t depth;
    std::span<const TrieKey> keys;

    uint8_t label(size_t key) const {
      return depth < keys[key].text.size() ? Trie::label_of(keys[key].text[depth]) : 0;
    }
  };

  void place(const Subtree& subtree) {
    labels_.clear();
    starts_.clear();
    for (size_t key = 0; key < subtree.keys.size(); ++key) {
      if (key > 0 && subtree.label(key) == labels_.back()) continue;
      labels_.push_back(subtree.label(key));
      starts_.push_back(key);
    }
    starts_.push_back(subtree.keys.size());

    const uint32_t base = find_base(subtree.position);
    base_is_taken_[base] = true;
    const uint32_t distance = base ^ subtree.position;
    units_[subtree.position] |= is_near(distance)
                                    ? distance << Trie::kDistanceShift
                                    : (distance / kBlock << Trie::kDistanceShift) | Trie::kFarFlag;
    for (size_t child = labels_.size(); child-- > 0;) {
      const uint32_t position = base ^ labels_[child];
      const auto keys = subtree.keys.subspan(starts_[child], starts_[child + 1] - starts_[child]);
      occupy(position);
      if (labels_[child] == 0) {
        units_[subtree.position] |= Trie::kEndsKeyFlag;
        units_[position] = Trie::kValueFlag | keys[0].value;
      } else {
        units_[position] = labels_[child];
        waiting_.push_back({position, subtree.depth + 1, keys});
      }
    }
  }

  uint32_t find_base(uint32_t parent) {
    for (size_t word = free_.size() - std::min(free_.size(), kSearchedWords); word < free_.size(); ++word) {
      for (uint64_t bits = free_[word]; bits != 0; bits &= bits - 1) {
        const uint32_t base = (word * 64 + std::countr_zero(bits)) ^ labels_[0];
        if (suits(base, parent)) return base;
      }
    }
    add_block();
    return (units_.size() - kBlock) | (parent % kBlock);
  }

  bool suits(uint32_t base, uint32_t parent) const {
    if (base_is_taken_[base] || !(is_near(base ^ parent) || (base ^ parent) % kBlock == 0)) return false;
    return std::all_of(labels_.begin(), labels_.end(), [&](uint8_t label) { return is_free(base ^ label); });
  }

  static bool is_near(uint32_t distance) { return distance < (1U << 21); }
  bool is_free(uint32_t position) const { return ((free_[position / 64] >> (position % 64)) & 1) != 0; }
  void occupy(uint32_t position) { free_[position / 64] &= ~(uint64_t{1} << (position % 64)); }

  void add_block() {
    units_.resize(units_.size() + kBlock);
    base_is_taken_.resize(units_.size());
    free_.resize(units_.size() / 64, ~uint64_t{0});
  }

  std::vector<uint32_t> units_;
  std::vector<uint64_t> free_;
  std::vector<bool> base_is_taken_;
  std::vector<Subtree> waiting_;
  std::vector<uint8_t> labels_;
  std::vector<size_t> starts_;
};

std::vector<uint32_t> build_trie(std::vector<TrieKey> keys) {
  std::erase_if(keys, [](const TrieKey& key) {
    return key.text.empty() || key.text.find('\xFF') != std::string_view::npos;
  });
  std::reverse(keys.begin(), keys.end());
  std::ranges::stable_sort(keys, {}, &TrieKey::text);
  const auto same = [](const TrieKey& a, const TrieKey& b) { return a.text == b.text; };
  keys.erase(std::unique(keys.begin(), keys.end(), same), keys.end());
  return TrieBuilder().build(keys);
}

}  // namespace textlite::tokenize

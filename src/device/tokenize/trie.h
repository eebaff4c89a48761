#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace textlite::tokenize {

/// A view of a double-array trie in the layout of SentencePiece's character maps. Any units are safe to
/// read: a damaged trie only finds the wrong keys.
///
/// A node's children lie at `base ^ byte`. Each unit holds its own byte, whether a key ends there, and the
/// distance to its own base, where that key's value lies.
class Trie {
 public:
  /// Searches for prefixes look no further, so that their time stays linear.
  static constexpr size_t kLongestPrefix = 1024;

  struct Node {
    uint32_t base = 0;
    bool ends_key = false;
  };
  struct Match {
    int32_t value = -1;
    size_t length = 0;
    explicit operator bool() const { return value >= 0; }
  };

  Trie() = default;
  /// Values from `value_limit` up count as absent.
  Trie(std::span<const uint32_t> units, uint32_t value_limit) : units_(units), value_limit_(value_limit) {}

  /// 0 marks a value's place, so a NUL is stored as a byte that UTF-8 never uses.
  static uint8_t label_of(char byte) { return byte == 0 ? 0xFF : byte; }

  Node root() const { return {units_.empty() ? 0 : distance(units_[0]), false}; }

  /// Moves to a child, if there is one. `label` is not 0.
  bool follow(Node& node, uint8_t label) const {
    const uint32_t position = node.base ^ label;
    if (position >= units_.size()) return false;
    const uint32_t unit = units_[position];
    if ((unit & (kValueFlag | 0xFF)) != label) return false;
    node = {position ^ distance(unit), (unit & kEndsKeyFlag) != 0};
    return true;
  }

  bool follow(Node& node, std::string_view text) const {
    return std::ranges::all_of(text, [&](char byte) { return follow(node, label_of(byte)); });
  }

  /// -1 unless a key ends at the node.
  int32_t value(Node node) const {
    if (!node.ends_key || node.base >= units_.size()) return -1;
    const uint32_t stored = units_[node.base] & ~kValueFlag;
    return stored < value_limit_ ? static_cast<int32_t>(stored) : -1;
  }

  int32_t find(std::string_view key) const {
    Node node = root();
    return follow(node, key) ? value(node) : -1;
  }

  /// Calls `visit(Match)` for each key that starts the text, shortest first.
  template <typename Visit>
  void for_each_prefix(std::string_view text, Visit visit) const {
    Node node = root();
    text = text.substr(0, kLongestPrefix);
    for (size_t length = 0; length < text.size() && follow(node, label_of(text[length++]));) {
      if (const Match match{value(node), length}) visit(match);
    }
  }

  Match longest_prefix(std::string_view text) const { return longest_prefix(text, root()); }
  Match longest_prefix(std::string_view text, Node node) const {
    return longest_path(node, std::min(text.size(), kLongestPrefix),
                        [&](size_t i) { return label_of(text[i]); });
  }

  /// The longest key below `node` along `label_at(0)`, `label_at(1)` and so on.
  template <typename LabelAt>
  Match longest_path(Node node, size_t most_steps, LabelAt label_at) const {
    // The length and the base as one number, which grows: a branch on where keys end would be mispredicted.
    uint64_t longest = 0;
    for (uint64_t length = 0; length < most_steps && follow(node, label_at(length));) {
      longest = std::max(longest, (++length << 32 | node.base) & -uint64_t{node.ends_key});
    }
    return {value({static_cast<uint32_t>(longest), longest != 0}), static_cast<size_t>(longest >> 32)};
  }

 private:
  friend class TrieBuilder;
  static constexpr uint32_t kValueFlag = 1U << 31;
  static constexpr uint32_t kEndsKeyFlag = 1U << 8;
  static constexpr uint32_t kFarFlag = 1U << 9;  // the distance counts blocks of 256
  static constexpr int kDistanceShift = 10;

  static uint32_t distance(uint32_t unit) { return (unit >> kDistanceShift) << ((unit & kFarFlag) >> 6); }

  std::span<const uint32_t> units_;
  uint32_t value_limit_ = 0;
};

struct TrieKey {
  std::string_view text;
  int32_t value;
};

/// Of equal keys the last one counts. Empty keys, and those with a byte 0xFF, are left out.
std::vector<uint32_t> build_trie(std::vector<TrieKey> keys);

}  // namespace textlite::tokenize

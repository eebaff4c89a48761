#include "tools/mediapipe/normalizer_rules.h"

#include "device/tokenize/trie.h"

namespace textlite::mediapipe {

// The size of a double-array trie, the trie, and the NUL-ended replacements that its values point at.
std::string compile_character_map(const std::map<std::string, std::string>& rules) {
  std::string replacements;
  std::map<std::string_view, int32_t> places;
  std::vector<tokenize::TrieKey> keys;
  for (const auto& [from, to] : rules) {
    const auto [place, is_new] = places.try_emplace(to, static_cast<int32_t>(replacements.size()));
    if (is_new) replacements.append(to).push_back('\0');
    keys.push_back({from, place->second});
  }
  std::vector<uint32_t> units = tokenize::build_trie(std::move(keys));
  // SentencePiece would take an empty unit for a NUL in the text.
  std::ranges::replace(units, 0U, 1U << 31);
  units.insert(units.begin(), static_cast<uint32_t>(units.size() * sizeof(uint32_t)));
  return std::string(reinterpret_cast<const char*>(units.data()), units.size() * sizeof(uint32_t)) +
         replacements;
}

}  // namespace textlite::mediapipe

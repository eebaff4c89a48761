#pragma once

#include <string>
#include <string_view>

#include "device/tokenize/aligned_text.h"
#include "device/tokenize/trie.h"

namespace textlite::tokenize {

/// A view of SentencePiece's precompiled normalizer: the size of a trie, the trie, and the NUL-ended
/// replacements that its values point at. An empty one changes nothing.
class CharacterMap {
 public:
  /// Throws if the bytes are cut short.
  explicit CharacterMap(const std::string& bytes);

  /// As Hugging Face applies it: to whole short grapheme clusters, and else to single characters.
  void map_graphemes(AlignedView text, AlignedText& out) const;
  /// As SentencePiece applies it: to the longest prefix, except where one of `kept` starts.
  void map_prefixes(AlignedView text, const Trie& kept, AlignedText& out) const;

  /// From the texts that are replaced to the values that `replacement` takes.
  const Trie& trie() const { return trie_; }
  std::string_view replacement(int32_t value) const;

 private:
  bool replace_whole(std::string_view part, std::vector<Replacement>& out) const;

  Trie trie_;
  std::string_view replacements_;
};

}  // namespace textlite::tokenize

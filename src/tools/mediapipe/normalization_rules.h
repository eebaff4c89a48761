#pragma once

#include <set>
#include <string>

#include "device/tokenize/spec.h"

namespace textlite::mediapipe {

/// A tokenizer's normalizers as SentencePiece's character map, the only preprocessing that MediaPipe lets a
/// file choose. For WordPiece it also puts spaces around the characters that are words of their own.
struct NormalizationRules {
  std::string character_map;
  /// The characters of the vocabulary that the map changes.
  std::set<char32_t> changed;
};

NormalizationRules normalization_rules(const TokenizerSpec& spec);

}  // namespace textlite::mediapipe

#pragma once

#include <map>
#include <string>

namespace textlite::mediapipe {

/// SentencePiece's character map, which replaces the longest of these keys at each place of a text.
std::string compile_character_map(const std::map<std::string, std::string>& rules);

}  // namespace textlite::mediapipe

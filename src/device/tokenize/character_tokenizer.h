#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "device/tokenize/character_map.h"
#include "device/tokenize/sentencepiece_model.h"

namespace textlite {

/// Gives the ids that MediaPipe does for a SentencePiece model whose pieces are single characters, in one
/// pass over the text. Immutable: any number of threads may share one.
class CharacterTokenizer {
 public:
  /// Null for any other model.
  static std::shared_ptr<const CharacterTokenizer> of(const tokenize::SentencePieceModel& model);

  explicit CharacterTokenizer(std::string character_map) : rules_(std::move(character_map)) {}
  CharacterTokenizer(CharacterTokenizer&&) = delete;

  /// Sets `ids` to [CLS], the characters and [SEP], or to the first `limit` of those. Returns whether all
  /// fit.
  bool encode(std::string_view text, size_t limit, std::vector<int32_t>& ids) const;

 private:
  bool read_pieces(const tokenize::SentencePieceModel& model);
  bool read_ascii_rules();
  int32_t id_of(char32_t c) const { return c < ids_.size() && ids_[c] != 0 ? ids_[c] : unknown_id_; }

  std::string rules_;
  tokenize::CharacterMap map_{rules_};
  /// By code point; 0 where there is none.
  std::vector<uint16_t> ids_;
  /// By byte, for those that give one id; 0 for the others.
  std::array<uint16_t, 256> byte_ids_{};
  int32_t opening_id_ = 0;
  int32_t closing_id_ = 0;
  int32_t unknown_id_ = 0;
  int32_t space_id_ = 0;
};

}  // namespace textlite

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "device/tokenize/spec.h"

namespace textlite::tokenize {

/// The part of a SentencePiece model file that tokenizing needs. Its enums are numbered as in the file.
struct SentencePieceModel {
  enum class Algorithm { Unigram = 1, Bpe = 2 };
  enum class PieceType { Normal = 1, Unknown = 2, Control = 3, UserDefined = 4, Unused = 5, Byte = 6 };

  struct Piece {
    std::string text;
    float score = 0;
    PieceType type = PieceType::Normal;
  };

  std::vector<Piece> pieces;
  Algorithm algorithm = Algorithm::Unigram;
  bool byte_fallback = false;
  std::string bos_piece = "<s>";
  std::string eos_piece = "</s>";
  std::string pad_piece = "<pad>";

  std::string character_map;
  bool adds_prefix = true;
  bool squeezes_spaces = true;
  bool marks_spaces = true;
};

/// Throws ErrorCode::Damaged, or ErrorCode::Unsupported for a word or character model.
SentencePieceModel parse_sentencepiece(std::string_view file);
std::string serialize_sentencepiece(const SentencePieceModel& model);

/// Tokenizes as the SentencePiece library does, with the pieces' own ids and no template.
TokenizerSpec describe_sentencepiece(const SentencePieceModel& model);

}  // namespace textlite::tokenize

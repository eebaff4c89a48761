#include "device/tokenize/sentencepiece_model.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "device/base/error.h"
#include "device/base/function_ref.h"
#include "device/tokenize/unicode.h"

namespace textlite::tokenize {
namespace {

using PieceType = SentencePieceModel::PieceType;

// The file is a Protocol Buffers message. These are its field numbers, by message.
enum ModelField { kPieceField = 1, kTrainerField = 2, kNormalizerField = 3 };
enum PieceField { kPieceText = 1, kPieceScore = 2, kPieceType = 3 };
enum TrainerField {
  kAlgorithm = 3,
  kSpaceAsSuffix = 24,
  kByteFallback = 35,
  kBosPiece = 46,
  kEosPiece = 47,
  kPadPiece = 48
};
enum NormalizerField { kCharacterMap = 2, kAddsPrefix = 3, kSqueezesSpaces = 4, kMarksSpaces = 5 };
enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

constexpr size_t kMostPieces = 1 << 22;

struct WireField {
  uint64_t number = 0;
  uint64_t value = 0;
  std::string_view bytes;
};

[[noreturn]] void fail_as_sentencepiece(std::string_view problem) {
  fail(ErrorCode::Damaged, "this is not a whole SentencePiece model ({}); get a fresh copy of the file",
       problem);
}

std::string_view take_bytes(std::string_view& message, uint64_t size) {
  if (size > message.size()) fail_as_sentencepiece("it ends too early");
  const std::string_view bytes = message.substr(0, size);
  message.remove_prefix(size);
  return bytes;
}

uint64_t take_varint(std::string_view& message) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(take_bytes(message, 1)[0]);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  fail_as_sentencepiece("a number never ends");
}

void for_each_field(std::string_view message, FunctionRef<void(const WireField&)> visit) {
  while (!message.empty()) {
    const uint64_t tag = take_varint(message);
    WireField field{tag >> 3};
    const uint64_t type = tag & 7;
    if (type == kVarint) {
      field.value = take_varint(message);
    } else if (type == kDelimited) {
      field.bytes = take_bytes(message, take_varint(message));
    } else {
      if (type != kFixed32 && type != kFixed64) fail_as_sentencepiece("a field has no known type");
      const std::string_view bytes = take_bytes(message, type == kFixed32 ? 4 : 8);
      std::memcpy(&field.value, bytes.data(), bytes.size());
    }
    visit(field);
  }
}

SentencePieceModel::Piece read_piece(std::string_view message) {
  SentencePieceModel::Piece piece;
  for_each_field(message, [&](const WireField& field) {
    if (field.number == kPieceText) piece.text = field.bytes;
    if (field.number == kPieceScore) piece.score = std::bit_cast<float>(static_cast<uint32_t>(field.value));
    if (field.number != kPieceType) return;
    if (field.value < 1 || field.value > static_cast<int>(PieceType::Byte))
      fail_as_sentencepiece("a piece has no known type");
    piece.type = static_cast<PieceType>(field.value);
  });
  if (piece.text.empty() || !std::isfinite(piece.score))
    fail_as_sentencepiece("a piece has no text or no score");
  return piece;
}

void read_trainer_field(const WireField& field, SentencePieceModel& model) {
  if (field.number == kByteFallback) model.byte_fallback = field.value != 0;
  if (field.number == kBosPiece) model.bos_piece = field.bytes;
  if (field.number == kEosPiece) model.eos_piece = field.bytes;
  if (field.number == kPadPiece) model.pad_piece = field.bytes;
  if (field.number == kSpaceAsSuffix && field.value != 0) {
    fail(ErrorCode::Unsupported, "textlite does not implement SentencePiece's treat_whitespace_as_suffix");
  }
  if (field.number != kAlgorithm) return;
  if (field.value != 1 && field.value != 2) {
    fail(ErrorCode::Unsupported,
         "textlite reads SentencePiece's unigram and bpe models, but not its word or char models");
  }
  model.algorithm = static_cast<SentencePieceModel::Algorithm>(field.value);
}

void read_normalizer_field(const WireField& field, SentencePieceModel& model) {
  if (field.number == kCharacterMap) model.character_map = field.bytes;
  if (field.number == kAddsPrefix) model.adds_prefix = field.value != 0;
  if (field.number == kSqueezesSpaces) model.squeezes_spaces = field.value != 0;
  if (field.number == kMarksSpaces) model.marks_spaces = field.value != 0;
}

class WireWriter {
 public:
  WireWriter& number(int field, uint64_t value) { return varint(field << 3 | kVarint).varint(value); }
  WireWriter& text(int field, std::string_view bytes) {
    varint(field << 3 | kDelimited).varint(bytes.size()).message_ += bytes;
    return *this;
  }
  WireWriter& real(int field, float value) {
    varint(field << 3 | kFixed32).message_.append(reinterpret_cast<const char*>(&value), sizeof value);
    return *this;
  }
  const std::string& message() const { return message_; }

 private:
  WireWriter& varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) message_ += static_cast<char>(value | 0x80);
    message_ += static_cast<char>(value);
    return *this;
  }

  std::string message_;
};

std::vector<TokenizerStep> sentencepiece_normalizers(const SentencePieceModel& model) {
  std::string user_symbols;
  for (const auto& piece : model.pieces) {
    if (piece.type == PieceType::UserDefined) user_symbols.append(piece.text).push_back('\0');
  }
  std::vector<TokenizerStep> steps;
  if (!model.character_map.empty())
    steps.push_back({StepKind::MapPrefixes, model.character_map, user_symbols});
  if (model.squeezes_spaces) steps.push_back({StepKind::SqueezeSpaces});
  if (model.adds_prefix) steps.push_back({StepKind::Prepend, " "});
  if (model.marks_spaces) steps.push_back({StepKind::Replace, " ", std::string(kSpaceMark)});
  return steps;
}

}  // namespace

SentencePieceModel parse_sentencepiece(std::string_view file) {
  SentencePieceModel model;
  for_each_field(file, [&](const WireField& field) {
    if (field.number == kPieceField) {
      if (model.pieces.size() == kMostPieces)
        fail(ErrorCode::TooLarge, "the model has over {} pieces", kMostPieces);
      model.pieces.push_back(read_piece(field.bytes));
    } else if (field.number == kTrainerField) {
      for_each_field(field.bytes, [&](const WireField& inner) { read_trainer_field(inner, model); });
    } else if (field.number == kNormalizerField) {
      for_each_field(field.bytes, [&](const WireField& inner) { read_normalizer_field(inner, model); });
    }
  });
  const auto is_unknown = [](const auto& piece) { return piece.type == PieceType::Unknown; };
  if (std::count_if(model.pieces.begin(), model.pieces.end(), is_unknown) != 1) {
    fail_as_sentencepiece("it needs exactly one piece for unknown text");
  }
  return model;
}

std::string serialize_sentencepiece(const SentencePieceModel& model) {
  WireWriter file;
  for (const auto& piece : model.pieces) {
    WireWriter fields;
    fields.text(kPieceText, piece.text);
    if (piece.score != 0) fields.real(kPieceScore, piece.score);
    if (piece.type != PieceType::Normal) fields.number(kPieceType, static_cast<int>(piece.type));
    file.text(kPieceField, fields.message());
  }
  WireWriter trainer;
  trainer.number(kAlgorithm, static_cast<int>(model.algorithm)).number(kByteFallback, model.byte_fallback);
  trainer.text(kBosPiece, model.bos_piece).text(kEosPiece, model.eos_piece).text(kPadPiece, model.pad_piece);
  WireWriter normalizer;
  normalizer.text(kCharacterMap, model.character_map).number(kAddsPrefix, model.adds_prefix);
  normalizer.number(kSqueezesSpaces, model.squeezes_spaces).number(kMarksSpaces, model.marks_spaces);
  return file.text(kTrainerField, trainer.message()).text(kNormalizerField, normalizer.message()).message();
}

TokenizerSpec describe_sentencepiece(const SentencePieceModel& model) {
  TokenizerSpec spec;
  spec.normalizers = sentencepiece_normalizers(model);
  const bool is_bpe = model.algorithm == SentencePieceModel::Algorithm::Bpe;
  spec.model = is_bpe ? SubwordModel::SentencePieceBpe : SubwordModel::SentencePieceUnigram;
  spec.byte_fallback = model.byte_fallback;
  std::vector<int32_t> other_reserved;
  for (const auto& [text, score, type] : model.pieces) {
    const auto id = static_cast<int32_t>(spec.tokens.size());
    spec.tokens.push_back(text);
    // A user's symbol outscores any other way to spell it.
    spec.scores.push_back(type == PieceType::UserDefined ? 0.1 * (text.size() - 1) : score);
    if (type == PieceType::Unknown) spec.unknown_id = spec.special_ids.unknown = id;
    if (type == PieceType::UserDefined) {
      spec.atomic_ids.push_back(id);
    } else if (type != PieceType::Normal) {
      (type == PieceType::Byte ? spec.reserved_ids : other_reserved).push_back(id);
    }
  }
  spec.reserved_ids.insert(spec.reserved_ids.end(), other_reserved.begin(), other_reserved.end());
  return spec;
}

}  // namespace textlite::tokenize

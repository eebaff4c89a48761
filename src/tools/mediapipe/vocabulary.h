#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/tasks/manifest.h"
#include "device/tokenize/spec.h"

/// A model's tokenizer as a SentencePiece model, and what the graph does for MediaPipe besides.
namespace textlite::mediapipe {

/// Why no file can give MediaPipe this tokenizer, to follow "because"; or empty.
std::string why_inexpressible(const TokenizerSpec& spec);

/// What a graph does for a text from MediaPipe, which its packed tokenizer must provide for.
struct GraphServices {
  /// The tokenizer has no [CLS], so MediaPipe starts each text with the unknown piece. By that marker the
  /// graph tells that it must add the default prompt.
  bool adds_prompt = false;
  /// For a graph that mends unknown words: the first id past its vocabulary, which unknown text gets. The
  /// next id opens a word that no token opens.
  std::optional<int32_t> unknown_piece;

  static GraphServices of(const Graph& graph);
};

/// A SentencePiece model with the same ids. Throws if the tokenizer is inexpressible.
Bytes sentencepiece_for(const TokenizerSpec& spec, const GraphServices& services = {});

/// WordPiece gives one unknown token for a word that it cannot spell, or that is too long. SentencePiece
/// keeps the known part, so the graph mends such words, by a table with each piece's length in characters. A
/// piece that opens a word has `kOpensWord` added. The last two rows are those of `unknown_piece`.
inline constexpr std::string_view kPieceTableName = "inputs/piece_lengths";
inline constexpr int32_t kOpensWord = 128;
inline constexpr int32_t kUnknownPieces = 2;

/// Empty unless the tokenizer is WordPiece, and its words are shorter than `kOpensWord`.
std::vector<uint8_t> piece_table(const TokenizerSpec& spec, size_t vocabulary_rows);

/// The text of the prompt that is used when the caller names none; may be empty.
std::string_view default_prompt_of(const Manifest& manifest);

/// [CLS] and the default prompt's ids. Empty if there is none, or if it leaves no room for a text.
std::vector<int32_t> prompt_opening(const Manifest& manifest, const TokenizerSpec& spec);

/// Constants whose names start so hold token ids, and are renumbered with the vocabulary.
inline constexpr std::string_view kTokenIdsPrefix = "token_ids/";
inline constexpr std::string_view kPromptIdsName = "token_ids/prompt";
inline constexpr std::string_view kMarkerIdName = "token_ids/marker";
inline constexpr std::string_view kUnknownIdName = "token_ids/unknown";
inline constexpr std::string_view kClosingIdName = "token_ids/closing";
/// The ids after the graph's cut, with [SEP] put back.
inline constexpr std::string_view kClosedIdsName = "inputs/closed_ids";

}  // namespace textlite::mediapipe

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "device/tasks/manifest.h"
#include "device/tokenize/spec.h"

/// A model's tokenizer as a SentencePiece model, and what the graph does for MediaPipe besides.
namespace textlite::mediapipe {

/// Why no file can give MediaPipe this tokenizer, to follow "because"; or empty.
std::string why_inexpressible(const TokenizerSpec& spec);

/// A SentencePiece model with the same ids. Throws if the tokenizer is inexpressible.
///
/// With `marks_texts` it has no [CLS], so MediaPipe starts each text with the unknown token. By that marker a
/// graph tells that it must add the default prompt.
Bytes sentencepiece_for(const TokenizerSpec& spec, bool marks_texts = false);

/// The text of the prompt that is used when the caller names none; may be empty.
std::string_view default_prompt_of(const Manifest& manifest);

/// [CLS] and the default prompt's ids. Empty if there is none, or if it leaves no room for a text.
std::vector<int32_t> prompt_opening(const Manifest& manifest, const TokenizerSpec& spec);

/// Constants whose names start so hold token ids, and are renumbered with the vocabulary.
inline constexpr std::string_view kTokenIdsPrefix = "token_ids/";
inline constexpr std::string_view kPromptIdsName = "token_ids/prompt";
inline constexpr std::string_view kMarkerIdName = "token_ids/marker";
inline constexpr std::string_view kClosingIdName = "token_ids/closing";
/// The ids after the graph's cut, with [SEP] put back.
inline constexpr std::string_view kClosedIdsName = "inputs/closed_ids";

}  // namespace textlite::mediapipe

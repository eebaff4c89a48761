#pragma once

#include <string>
#include <vector>

#include "device/tokenize/spec.h"

namespace textlite::mediapipe {

/// What an export packs so that MediaPipe can tokenize for it.
struct MediaPipeVocabulary {
  enum class Kind { None, WordPiece, SentencePiece };

  Kind kind = Kind::None;
  /// A vocabulary file or a SentencePiece model, with the same ids as the description.
  Bytes file;
  /// For Kind::None, a whole sentence that says why MediaPipe cannot express the tokenizer.
  std::string why_none;
  /// Where MediaPipe's tokens will differ from the exact ones: whole sentences, each with an example.
  std::vector<std::string> differences;
};

MediaPipeVocabulary mediapipe_vocabulary(const TokenizerSpec& spec);

}  // namespace textlite::mediapipe

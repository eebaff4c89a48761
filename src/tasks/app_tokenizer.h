#pragma once

#include "tflite/metadata.h"
#include "tokenize/mediapipe_tokenizer.h"

namespace textlite {

/// The tokenizer that MediaPipe makes from a unit of the metadata and the file packed for it.
inline MediaPipeTokenizer app_tokenizer(const ModelFile& file, const metadata::ProcessUnit& unit) {
  const Bytes contents = metadata::tokenizer_file(file, unit);
  if (unit.kind == metadata::UnitKind::BertTokenizer) return MediaPipeTokenizer::wordpiece(contents);
  if (unit.kind == metadata::UnitKind::SentencePieceTokenizer)
    return MediaPipeTokenizer::sentencepiece(contents);
  return MediaPipeTokenizer::regex(unit.delimiter_pattern, contents);
}

}  // namespace textlite

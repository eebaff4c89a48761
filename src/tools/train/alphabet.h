#pragma once

#include <memory>
#include <vector>

#include "device/base/bytes.h"
#include "device/tokenize/character_tokenizer.h"
#include "tools/train/corpus.h"

namespace textlite::train {

/// The characters of a corpus, as the SentencePiece model that gives their ids in every runtime. Its
/// character map folds letter case, decomposes accents, and sets punctuation and symbols apart by spaces.
struct Alphabet {
  /// Of the corpus's characters it keeps the commonest that a file of `max_bytes` has room for.
  Alphabet(const Corpus& corpus, int64_t max_bytes);

  Bytes sentencepiece;
  std::shared_ptr<const CharacterTokenizer> tokenizer;
  /// What each id is hashed as. Only padding, id 0, has the code 0.
  std::vector<int32_t> codes;
  uint16_t space_code = 0;
  /// The id of `kColumnSeparator`, if the corpus has several columns.
  int32_t separator_id = -1;
  /// Most of the text is in characters that each say as much as a syllable.
  bool is_syllabic = false;
};

}  // namespace textlite::train

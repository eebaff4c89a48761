#pragma once

#include <string_view>

#include "tools/checkpoint/tokenizer/settings.h"
#include "tools/checkpoint/tokenizer/spec_builder.h"

namespace textlite::tokenizer_files {

struct SpecialNames {
  std::string_view unknown;
  std::string_view pad;
  std::string_view cls;
  std::string_view sep;
  std::string_view mask;
};

/// The releases of transformers in which something holds.
enum class InReleases { None, Version4, All };

inline bool holds(InReleases releases, const TokenizerSettings& settings) {
  return releases == InReleases::All || (releases == InReleases::Version4 && settings.is_version_4);
}

struct VocabularyFile {
  const Checkpoint& checkpoint;
  std::string name;
  bool is_version_4 = false;
};

/// A tokenizer class that transformers builds in code, from a vocabulary and a few switches.
struct TokenizerFamily {
  /// The special tokens around a text. Fairseq's are RoBERTa's, taken from `bos_token` and `eos_token`.
  enum class Template { Bert, Roberta, Fairseq, Deberta, Xlm };

  /// Tokenizer classes and model types, in lower case, with no "tokenizer", "fast" or punctuation.
  std::string_view names;
  SubwordModel model;
  std::string_view vocabulary_file;
  SpecBuilder (*read_vocabulary)(const VocabularyFile& file);
  /// Adds the normalizers and pre-tokenizers. A SentencePiece vocabulary comes with its character map.
  void (*add_steps)(TokenizerSpec& spec, const TokenizerSettings& settings);
  SpecialNames specials;
  Template framing = Template::Bert;
  /// Whether the model is given token types, unless `model_input_names` says.
  InReleases gives_types = InReleases::None;
  /// Unless the checkpoint says otherwise.
  InReleases mask_swallows_space = InReleases::None;
  std::string_view extra_specials;
};

struct TokenizerClass {
  /// Null where the tokenizer.json is all there is to it.
  const TokenizerFamily* family = nullptr;
  InReleases gives_types = InReleases::None;
};

/// Refuses a class whose code textlite does not implement.
TokenizerClass find_tokenizer_class(const Checkpoint& checkpoint, const TokenizerSettings& settings);

}  // namespace textlite::tokenizer_files

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/base/bytes.h"
#include "device/tokenize/character_tokenizer.h"
#include "device/tokenize/encoding.h"
#include "device/tokenize/tokenizer.h"

namespace textlite {

/// The tokenizers of MediaPipe Tasks and the Task Library, which are not Hugging Face's, each made from
/// the file packed in a model. Immutable: any number of threads may share one.
class MediaPipeTokenizer {
 public:
  static MediaPipeTokenizer wordpiece(const Bytes& vocabulary);
  static MediaPipeTokenizer sentencepiece(const Bytes& model);
  /// Throws ErrorCode::BadInput for a pattern that RE2 refuses.
  static MediaPipeTokenizer regex(const std::string& delimiter_pattern, const Bytes& vocabulary);

  /// For a model with three inputs: A-Z lowered, then [CLS], the pieces, [SEP]. With a `length`, cut to
  /// at most that; the caller pads with id 0 and mask 0.
  Encoding encode_bert(std::string_view text, std::optional<size_t> length) const;

  /// For a model with one input: exactly `length` ids, padding included. A regex tokenizer gives <START>
  /// and the words. SentencePiece gives BOS, the pieces and EOS, and throws if they do not fit.
  Encoding encode_single_input(std::string_view text, size_t length) const;

  /// A quicker way to `encode_bert`'s ids, or null.
  const CharacterTokenizer* characters() const { return characters_.get(); }

  /// One more than the highest id.
  int32_t vocabulary_size() const;
  std::string_view token(int32_t id) const;
  std::optional<int32_t> find(std::string_view token) const;

  bool is_sentencepiece() const { return kind_ == Kind::SentencePiece; }

 private:
  enum class Kind { WordPiece, SentencePiece, Regex };

  MediaPipeTokenizer(Kind kind, const TokenizerSpec& spec)
      : kind_(kind), entries_(serialize_tokenizer(spec)) {}
  int32_t id_of(int32_t entry) const { return kind_ == Kind::Regex ? stated_ids_[entry] : entry; }
  /// Appends the text's pieces until there are `size` in all.
  void append(std::string_view text, size_t size, int32_t unknown_word_id, Encoding& out) const;

  Kind kind_;
  /// All three kinds are ordinary tokenizers with no template. Their own ids are called entries here.
  Tokenizer entries_;
  /// What looking up a token that is not there gives.
  int32_t missing_id_ = 0;
  /// For Kind::Regex, by entry. The last entry stands for unknown words.
  std::vector<int32_t> stated_ids_;
  /// For Kind::SentencePiece.
  int32_t bos_id_ = -1;
  int32_t eos_id_ = -1;
  int32_t pad_id_ = -1;
  std::shared_ptr<const CharacterTokenizer> characters_;
};

}  // namespace textlite

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "device/base/bytes.h"
#include "device/tokenize/encoding.h"
#include "device/tokenize/spec.h"

namespace textlite {

/// The tokenizers of MediaPipe Tasks and the Task Library, which are not Hugging Face's, each made from
/// the file packed in a model. Immutable: any number of threads may share one. Copies are cheap.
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

  /// One more than the highest id.
  int32_t vocabulary_size() const;
  std::string_view token(int32_t id) const;
  std::optional<int32_t> find(std::string_view token) const;

  class Pieces;

 private:
  explicit MediaPipeTokenizer(std::shared_ptr<const Pieces> pieces) : pieces_(std::move(pieces)) {}
  std::shared_ptr<const Pieces> pieces_;
};

}  // namespace textlite

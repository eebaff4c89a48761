#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/base/bytes.h"
#include "device/tokenize/encoding.h"
#include "device/tokenize/spec.h"

namespace textlite {

struct EncodeOptions {
  /// Special tokens included.
  size_t max_length = std::numeric_limits<size_t>::max();
  bool add_special_tokens = true;
  /// Whether to fill `offsets`, `word_ids` and `sequence_ids`, which a model itself never reads.
  bool traces_tokens = true;
  /// Of a pair, cut only the first text, if that is enough.
  bool spares_second = false;
};

/// Hugging Face's tokenizer, exactly. Immutable: any number of threads may share one. Copies are cheap.
/// A byte that is not valid UTF-8 reads as U+FFFD. Nothing here pads.
class Tokenizer {
 public:
  /// Verifies what `serialize_tokenizer` made, and then reads it in place.
  explicit Tokenizer(const Bytes& serialized);

  /// Of a pair, the longer text is cut first. Throws ErrorCode::BadInput if the special tokens do not fit.
  Encoding encode(std::string_view text, const EncodeOptions& options = {}) const;
  Encoding encode_pair(std::string_view first, std::string_view second,
                       const EncodeOptions& options = {}) const;

  /// Covers a text with one or more windows, neighbours sharing `stride` tokens, as Hugging Face's
  /// overflowing tokens do. Throws ErrorCode::BadInput if there is no room to move forward.
  std::vector<Encoding> encode_windows(std::string_view text, size_t max_length, size_t stride) const;
  /// The same over the second text; each window repeats the whole of the first.
  std::vector<Encoding> encode_pair_windows(std::string_view first, std::string_view second,
                                            size_t max_length, size_t stride) const;

  /// How many tokens the template adds.
  size_t special_token_count(bool pair) const;

  /// One more than the highest id.
  int32_t vocabulary_size() const;
  /// As the vocabulary spells it: "##ing", "Ġthe", "▁the". Empty for an id that has no token.
  std::string_view token(int32_t id) const;
  std::optional<int32_t> find(std::string_view token) const;
  /// What the token stands for, as valid UTF-8: "##ing", " the", "the", as Hugging Face decodes one id.
  std::string decode(int32_t id) const;
  bool is_special(int32_t id) const;
  const SpecialIds& special_ids() const;

  /// Whether token `index` goes on with a word that an earlier token began, as Hugging Face's entity
  /// grouping judges it. `text` is the one that the token's offsets point into.
  bool continues_word(const Encoding& encoding, size_t index, std::string_view text) const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace textlite

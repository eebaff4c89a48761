#pragma once

#include <optional>
#include <string_view>

#include "device/tasks/description.h"
#include "device/tokenize/mediapipe_tokenizer.h"
#include "device/tokenize/tokenizer.h"

namespace textlite {

/// The tokenizer that a unit of MediaPipe's metadata describes.
MediaPipeTokenizer packed_tokenizer(const ModelFile& file, const metadata::ProcessUnit& unit);

/// A model's tokenizer, of either sort, and its limit.
struct ModelTokenizer {
  /// One of these two is present.
  std::optional<Tokenizer> exact;
  std::optional<MediaPipeTokenizer> mediapipe;
  bool has_single_input = false;
  size_t max_length = SIZE_MAX;

  /// Nothing if the file holds no tokenizer, or with `as_mediapipe` none that MediaPipe can use.
  static std::optional<ModelTokenizer> find(const ModelFile& file, const Description& model,
                                            bool as_mediapipe);

  /// Without padding. EncodeOptions explains `traces_tokens`.
  Encoding encode(std::string_view text, std::optional<std::string_view> pair,
                  bool traces_tokens = true) const;
  std::string_view token(int32_t id) const { return exact ? exact->token(id) : mediapipe.value().token(id); }
};

}  // namespace textlite

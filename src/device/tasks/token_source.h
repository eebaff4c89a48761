#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "device/tasks/feeds.h"
#include "device/tokenize/mediapipe_tokenizer.h"

namespace textlite {

/// The tokens that a model without a stated limit is given at most: BERT's number of positions.
inline constexpr size_t kUsualMaxLength = 512;

struct TextWindows {
  std::vector<Encoding> encodings;
  /// The tokens that neighbours share.
  size_t overlap = 0;
};

/// Tokenizes as each task needs it, within a model's length.
class TokenSource {
 public:
  virtual ~TokenSource() = default;

  /// These two promise only ids and type ids.
  virtual Encoding single(std::string_view text) const = 0;
  virtual Encoding pair(std::string_view first, std::string_view second) const = 0;
  /// The windows over a context, each with the question before it.
  virtual std::vector<Encoding> question(std::string_view question, std::string_view context) const = 0;
  /// Windows of at most `longest` tokens that cover the text.
  virtual TextWindows windows(std::string_view text, size_t longest) const = 0;
  /// Null for MediaPipe's.
  virtual const Tokenizer* exact() const = 0;
};

std::unique_ptr<const TokenSource> exact_token_source(const Manifest& manifest, const IdInputs& inputs);

/// The tokenizer that a unit of MediaPipe's metadata describes.
MediaPipeTokenizer packed_tokenizer(const ModelFile& file, const metadata::ProcessUnit& unit);

/// Null if the file's MediaPipe metadata names no tokenizer.
std::unique_ptr<const TokenSource> mediapipe_token_source(const ModelFile& file, const Description& model,
                                                          const IdInputs& inputs);

}  // namespace textlite

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/reporter.h"
#include "data/reader.h"
#include "tokenize/encoding.h"

namespace textlite::jobs {

struct TokenizeOptions {
  /// A .tflite file, a checkpoint's folder, or a name on the hub.
  std::string model;
  /// One of these two is given.
  std::vector<std::string> texts;
  std::string input;
  data::ReadOptions columns;
  /// Goes with every text.
  std::optional<std::string> pair;
  /// In place of the model's own limit.
  std::optional<int64_t> sequence_length;
  bool mediapipe_tokenizer = false;
};

struct TokenizedText {
  std::vector<int32_t> ids;
  std::vector<std::string_view> tokens;
  /// In code points, of the text that each token came from.
  std::vector<TextSpan> offsets;
  /// Only for a pair.
  std::vector<int32_t> type_ids;
  bool truncated = false;
};

class TokenizeListener {
 public:
  virtual ~TokenizeListener() = default;
  virtual void receive(const TokenizedText& text) = 0;
  /// The next text may be long in coming.
  virtual void pause() = 0;
};

/// Streams the results in input order.
void tokenize_texts(const TokenizeOptions& options, TokenizeListener& listener, Reporter& reporter);

}  // namespace textlite::jobs
